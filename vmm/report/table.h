/* The output formats, and rows of cells as aligned text, CSV or Markdown. Rows are printed as they come. */
#ifndef REPORT_TABLE_H
#define REPORT_TABLE_H

#include "report/text.h"

typedef enum {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_TAP,
    FORMAT_JUNIT,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_COUNT,
} output_format;

typedef struct {
    const char *title;
    bool is_number; /* aligned to the right */
    size_t width;   /* for text; table_fit widens it */
} table_column;

typedef struct {
    const char *text; /* any bytes: it is escaped as the format needs */
    text_style style;
} table_cell;

typedef struct {
    FILE *out;
    output_format format; /* text, CSV or Markdown */
    table_column *columns;
    size_t count;
    bool coloured; /* set by table_head */
} table;

/* Widens the columns to hold this row. Call it for every row that is known before table_head. */
void table_fit(table *t, const table_cell *row);
void table_head(table *t);
void table_row(const table *t, const table_cell *row);

#endif
