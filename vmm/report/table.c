/* Prints tables, keeping each cell's text from being read as anything else. */
#include "report/table.h"

#include <stdlib.h>
#include <string.h>

static char *visible_cell(const char *text)
{
    return text_visible(text ? text : "", text ? strlen(text) : 0, false);
}

/* In characters, which is the width of all but East Asian and combining ones. */
static size_t width_of(const char *visible)
{
    size_t width = 0;
    for (; *visible; visible++)
        width += (*visible & 0xc0) != 0x80;
    return width;
}

static void widen(table_column *column, const char *text)
{
    char *visible = visible_cell(text);
    size_t width = width_of(visible);
    column->width = width > column->width ? width : column->width;
    free(visible);
}

void table_fit(table *t, const table_cell *row)
{
    for (size_t i = 0; i < t->count; i++)
        widen(&t->columns[i], row[i].text);
}

/* A spreadsheet takes a cell that starts with one of = + - @ for a formula, unless an apostrophe comes first.
 */
static void put_csv(FILE *out, const char *text, bool is_number)
{
    const char *first = text + strspn(text, " ");
    bool formula = !is_number && *first && strchr("=+-@", *first), quoted = formula || strpbrk(text, ",\";");
    fputs(formula ? "\"'" : quoted ? "\"" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

static void put_markdown(FILE *out, const char *text)
{
    for (; *text; text++) {
        if (strchr("<>&", *text))
            fputs(*text == '<' ? "&lt;" : *text == '>' ? "&gt;" : "&amp;", out);
        else
            fprintf(out, strchr("\\`*_[]|~!$", *text) ? "\\%c" : "%c", *text);
    }
}

/* `owed` is padding that is printed only if something follows it on the line. */
static void put_aligned(const table *t, const table_column *column, const char *text, text_style style,
                        size_t *owed)
{
    size_t width = width_of(text), padding = column->width > width ? column->width - width : 0;
    bool styled = t->coloured && style != STYLE_PLAIN;
    *owed += column->is_number ? padding : 0;
    if (*text) {
        fprintf(t->out, "%*s%s%s%s", (int)*owed, "", styled ? text_style_code(t->out, style) : "", text,
                styled ? text_style_code(t->out, STYLE_PLAIN) : "");
        *owed = 0;
    }
    *owed += 2 + (column->is_number ? 0 : padding);
}

void table_row(const table *t, const table_cell *row)
{
    size_t owed = 0;
    for (size_t i = 0; i < t->count; i++) {
        char *text = visible_cell(row[i].text);
        if (t->format == FORMAT_CSV) {
            fputs(i > 0 ? "," : "", t->out);
            put_csv(t->out, text, t->columns[i].is_number);
        } else if (t->format == FORMAT_MARKDOWN) {
            fputs(i > 0 ? " | " : "| ", t->out);
            put_markdown(t->out, text);
        } else {
            put_aligned(t, &t->columns[i], text, row[i].style, &owed);
        }
        free(text);
    }
    fputs(t->format == FORMAT_MARKDOWN ? " |\n" : "\n", t->out);
}

void table_head(table *t)
{
    table_cell *titles = must(calloc(t->count, sizeof *titles));
    t->coloured = *text_style_code(t->out, STYLE_PLAIN);
    for (size_t i = 0; i < t->count; i++)
        titles[i] = (table_cell){t->columns[i].title, STYLE_STRONG};
    table_fit(t, titles);
    table_row(t, titles);
    free(titles);
    for (size_t i = 0; t->format == FORMAT_MARKDOWN && i < t->count; i++)
        fprintf(t->out, "|%s%s", t->columns[i].is_number ? "---:" : "---", i + 1 == t->count ? "|\n" : "");
}
