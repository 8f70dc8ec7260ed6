/* Text that came from a guest or a user, made safe to show. */
#ifndef REPORT_TEXT_H
#define REPORT_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* The length of the valid UTF-8 character at the start of `bytes`, or 0. */
size_t text_character(const char *bytes, size_t size, unsigned *code_point);

/*
 * A copy in valid UTF-8 in which control characters, direction overrides and stray bytes are spelt \xNN.
 * Newlines and tabs stay as they are if `keep_lines`. The caller frees it. Like all of the tools, it exits
 * when out of memory.
 */
char *text_visible(const char *bytes, size_t size, bool keep_lines);
/* Prints text_visible of a string, on one line. */
void text_put(FILE *out, const char *string);
/* The same, escaped for the text or an attribute of XML or HTML. */
void text_put_markup(FILE *out, const char *string);
/* The same, quoted for a POSIX shell if it needs to be. Control characters take the $'...' form. */
void text_put_shell(FILE *out, const char *string);

/* The result of an allocation, which must not be NULL. */
void *must(void *allocated);

typedef enum {
    STYLE_PLAIN,
    STYLE_STRONG,
    STYLE_FAINT,
    STYLE_GOOD,
    STYLE_BAD,
    STYLE_NOTICE,
} text_style;

/* The escape sequence that starts a style; empty unless `out` is a terminal and NO_COLOR is unset. */
const char *text_style_code(FILE *out, text_style style);

#endif
