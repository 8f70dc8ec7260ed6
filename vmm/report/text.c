/* Escaping, and the one decision about colour. */
#include "report/text.h"

#include <ringside/ringside.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

void *must(void *allocated)
{
    if (!allocated) {
        fputs("vmm: out of memory\n", stderr);
        _exit(RS_STATUS_ERROR);
    }
    return allocated;
}

size_t text_character(const char *bytes, size_t size, unsigned *code_point)
{
    static const unsigned smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    unsigned char lead = bytes[0];
    size_t length = lead < 0x80   ? 1
                    : lead < 0xc0 ? 0
                    : lead < 0xe0 ? 2
                    : lead < 0xf0 ? 3
                    : lead < 0xf8 ? 4
                                  : 0;
    if (length == 0 || length > size)
        return 0;
    unsigned value = length == 1 ? lead : lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        value = value << 6 | (bytes[i] & 0x3f);
    }
    *code_point = value;
    return value >= smallest[length] && value <= 0x10ffff && (value < 0xd800 || value > 0xdfff) ? length : 0;
}

static bool is_invisible(unsigned c)
{
    return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
           (c >= 0x2066 && c <= 0x2069) || c == 0xfffe || c == 0xffff;
}

char *text_visible(const char *bytes, size_t size, bool keep_lines)
{
    char *copy = must(malloc(4 * size + 1)), *end = copy;
    for (size_t at = 0; at < size;) {
        unsigned c = 0;
        size_t length = text_character(bytes + at, size - at, &c);
        if (length > 0 && (!is_invisible(c) || (keep_lines && (c == '\n' || c == '\t')))) {
            end = mempcpy(end, bytes + at, length);
            at += length;
        } else {
            end += snprintf(end, 5, "\\x%02x", (unsigned char)bytes[at++]);
        }
    }
    *end = '\0';
    return copy;
}

void text_put(FILE *out, const char *string)
{
    char *visible = text_visible(string, strlen(string), false);
    fputs(visible, out);
    free(visible);
}

void text_put_markup(FILE *out, const char *string)
{
    char *visible = text_visible(string, strlen(string), true);
    for (const char *c = visible; *c; c++) {
        if (strchr("<>&\"'\n\t", *c))
            fprintf(out, "&#%d;", *c);
        else
            fputc(*c, out);
    }
    free(visible);
}

void text_put_shell(FILE *out, const char *string)
{
    static const char bare[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@";
    size_t size = strlen(string);
    if (size > 0 && strspn(string, bare) == size) {
        fputs(string, out);
        return;
    }
    char *visible = text_visible(string, size, false);
    bool escaped = strcmp(visible, string) != 0;
    free(visible);
    fputs(escaped ? "$'" : "'", out);
    for (const unsigned char *c = (const unsigned char *)string; *c; c++) {
        if (escaped && (*c < 0x20 || *c >= 0x7f || *c == '\\' || *c == '\''))
            fprintf(out, "\\%03o", *c);
        else if (*c == '\'')
            fputs("'\\''", out);
        else
            fputc(*c, out);
    }
    fputc('\'', out);
}

const char *text_style_code(FILE *out, text_style style)
{
    static const char *const codes[] = {
        [STYLE_PLAIN] = "\033[0m", [STYLE_STRONG] = "\033[1m", [STYLE_FAINT] = "\033[2m",
        [STYLE_GOOD] = "\033[32m", [STYLE_BAD] = "\033[1;31m", [STYLE_NOTICE] = "\033[33m"};
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool wanted = !(refused && *refused) && !(terminal && strcmp(terminal, "dumb") == 0);
    return wanted && isatty(fileno(out)) ? codes[style] : "";
}
