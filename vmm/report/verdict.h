/* The verdict of one run, for a person. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include "report/scene.h"

void verdict_print(FILE *out, const rs_result *result);
/* The same with symbols, and after a fault with its registers and code. */
void verdict_print_with_scene(FILE *out, const rs_result *result, const scene *s);

#endif
