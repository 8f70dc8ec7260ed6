/* One HTML page from many results. It has no script, and refers to nothing outside itself. */
#ifndef REPORT_PAGE_H
#define REPORT_PAGE_H

#include "report/results.h"

#include <stdio.h>

void page_print(FILE *out, const result_file *results, size_t count);

/* ---- For the page's parts ---- */

void page_print_costs(FILE *out, const result_file *results, size_t count);
void page_print_grid(FILE *out, const result_file *result, size_t index);

/*
 * Prints markup, in which %t is any string, escaped, %f a double as figure_text gives it, and %z a size_t.
 * Nothing from a file reaches the page in any other way.
 */
void page_put(FILE *out, const char *markup, ...);
/* The number and colour by which the page knows a result. */
void page_put_badge(FILE *out, size_t index);
/* The class that sets that colour. */
const char *page_colour(size_t index);

#endif
