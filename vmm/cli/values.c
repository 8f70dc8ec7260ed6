/* Parsers for numbers, sizes, times and names. */
#include "cli/values.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *skip_spaces(const char *text)
{
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

/* Whether `text` is this word, in any case and with any space around it. */
static bool is_word(const char *text, const char *word, size_t length)
{
    text = skip_spaces(text);
    return strncasecmp(text, word, length) == 0 && !*skip_spaces(text + length);
}

bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number, rs_error *error)
{
    const char *start = skip_spaces(text);
    char *end = NULL;
    errno = 0;
    *number = strtoull(start, &end, strncasecmp(start, "0x", 2) == 0 ? 16 : 10);
    if (isdigit((unsigned char)*start) && !*skip_spaces(end) && errno == 0 && *number >= least &&
        *number <= most)
        return true;
    return rs_fail(error, "'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, least, most);
}

bool parse_choice(const char *text, const char *choices, unsigned *index, rs_error *error)
{
    char listed[200] = "";
    size_t used = 0;
    *index = 0;
    for (const char *at = choices; *at;) {
        size_t length = strcspn(at, "|/");
        if (is_word(text, at, length))
            return true;
        if ((at == choices || at[-1] == '|') && used < sizeof listed)
            used += snprintf(listed + used, sizeof listed - used, "%s%.*s",
                             at == choices     ? ""
                             : strchr(at, '|') ? ", "
                                               : " or ",
                             (int)length, at);
        *index += at[length] == '|';
        at += length + (at[length] != '\0');
    }
    return rs_fail(error, "'%s' is not known; use %s", text, listed);
}

/* A number that is not negative, then one of `units`, whose first choice is empty. */
static bool parse_quantity(const char *text, const char *units, double *value, unsigned *unit)
{
    char *end = NULL;
    rs_error ignored;
    *value = strtod(text, &end);
    return end != text && isfinite(*value) && *value >= 0 && parse_choice(end, units, unit, &ignored);
}

bool parse_size(const char *text, uint64_t *bytes, rs_error *error)
{
    double value = 0;
    unsigned unit = 0;
    if (!parse_quantity(text, "|b|k/kb/kib|m/mb/mib|g/gb/gib|t/tb/tib", &value, &unit))
        return rs_fail(error, "'%s' is not a size; write it like 64M or 1.5G", text);
    unsigned shift = unit > 0 ? 10 * (unit - 1) : value < (double)(1 << 20) ? 20 : 0;
    value *= (double)(UINT64_C(1) << shift);
    *bytes = value < 0x1p63 ? (uint64_t)value : UINT64_C(1) << 63;
    return true;
}

bool parse_seconds(const char *text, double *seconds, rs_error *error)
{
    static const double scale[] = {1, 1e-3, 60, 3600};
    unsigned unit = 0;
    if (!parse_quantity(text, "/s/sec|ms|m/min|h", seconds, &unit))
        return rs_fail(error, "'%s' is not a time; give seconds, like 10 or 0.5", text);
    *seconds *= scale[unit];
    return true;
}

bool parse_vendor(const char *text, rs_vendor *vendor, rs_error *error)
{
    char word[32] = "", more = 0;
    if (sscanf(text, "%31s %c", word, &more) == 1 && rs_vendor_from_name(word, vendor))
        return true;
    return rs_fail(error, "'%s' is not a known vendor; use intel, amd or host", text);
}

bool parse_mode(const char *text, rs_mode *mode, rs_error *error)
{
    unsigned index = 0;
    if (is_word(text, "32", 2))
        return rs_fail(error, "32-bit code runs in two modes; use compat (under long mode) or legacy");
    bool known =
        parse_choice(text, "64/64-bit/64bit/long|compat/compatibility|legacy/protected", &index, error);
    *mode = (rs_mode)index;
    return known;
}
