/* Machine code in hex, as it is typed or pasted from a manual, a disassembler or a C or Python literal. */
#include "cli/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

static const char SEPARATORS[] = " \t\r\n,;:-_\"'{}[]", DIGITS[] = "0123456789abcdefABCDEF";

static unsigned digit(char c)
{
    return isdigit((unsigned char)c) ? c - '0' : tolower((unsigned char)c) - 'a' + 10;
}

static const char *skip_separators(const char *at)
{
    static const char no_break_space[] = "\xc2\xa0", byte_order_mark[] = "\xef\xbb\xbf";
    for (;;) {
        at += strspn(at, SEPARATORS);
        bool opens_python_bytes = at[0] == 'b' && (at[1] == '"' || at[1] == '\'') && at[2] == '\\';
        if (opens_python_bytes || strncmp(at, no_break_space, 2) == 0)
            at += 2;
        else if (strncmp(at, byte_order_mark, 3) == 0)
            at += 3;
        else
            return at;
    }
}

bool parse_hex(const char *text, uint8_t **bytes, size_t *size, rs_error *error)
{
    uint8_t *out = *bytes = malloc(strlen(text) + 1);
    *size = 0;
    if (!out)
        return rs_fail(error, "out of memory");
    for (const char *at = text; *(at = skip_separators(at));) {
        const char *word = at;
        bool marked = (at[0] == '0' || at[0] == '\\') && tolower((unsigned char)at[1]) == 'x';
        at += marked ? 2 : 0;
        size_t count = strspn(at, DIGITS);
        if (count > 1 && at[count - 1] == '0' && tolower((unsigned char)at[count]) == 'x')
            count--; /* 0x0f0x34 */
        bool suffixed = !marked && tolower((unsigned char)at[count]) == 'h';
        if (suffixed && count == 3 && at[0] == '0') {
            at++; /* 0CDh */
            count--;
        }
        int shown = (int)strcspn(word, SEPARATORS);
        if (count == 0 || isalpha((unsigned char)at[count + suffixed]))
            return rs_fail(error,
                           "'%.*s' is not hex; write bytes like 0f34 or '0f 34' (for assembly, use --asm)",
                           shown, word);
        if (count % 2 != 0 && !(count == 1 && (marked || suffixed)))
            return rs_fail(error, "'%.*s' has an odd number of hex digits; give two for each byte", shown,
                           word);
        for (size_t i = 0; i < count; i += 2)
            out[(*size)++] = count == 1 ? digit(at[0]) : digit(at[i]) << 4 | digit(at[i + 1]);
        at += count + suffixed;
    }
    return *size > 0 || rs_fail(error, "no bytes were given; write them in hex, like 0f34");
}
