/* What an expectation may say of a run: its status, or the start of its outcome in words. */
#include "sweep/expect.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* Decimal, or hex with 0x. */
static uint64_t read_number(const char **text)
{
    char *end = NULL;
    uint64_t number = strtoull(*text, &end, strncasecmp(*text, "0x", 2) == 0 ? 16 : 10);
    *text = end;
    return number;
}

static int folded(char c)
{
    return c == '-' ? ' ' : tolower((unsigned char)c);
}

/* What follows `words` in `text`, or NULL. Case, hyphens and the base of a number make no difference. */
static const char *after(const char *text, const char *words)
{
    while (*words) {
        if (isdigit((unsigned char)*words) && isdigit((unsigned char)*text)) {
            if (read_number(&words) != read_number(&text))
                return NULL;
        } else if (folded(*words++) != folded(*text++)) {
            return NULL;
        }
    }
    return strchr(" (", *text) ? text : NULL;
}

static bool is_number(const char *text, uint64_t most, const char *suffix)
{
    return isdigit((unsigned char)*text) && read_number(&text) <= most && strcmp(text, suffix) == 0;
}

static bool is_exception(const char *text)
{
    for (unsigned vector = 0; vector < X86_EXCEPTIONS; vector++) {
        const char *name = rs_vector_name(vector), *rest = name ? after(text, name) : NULL;
        if (rest && (!*rest || (*rest == '(' && is_number(rest + 1, UINT32_MAX, ")"))))
            return true;
    }
    return false;
}

bool expect_is_outcome(const char *outcome)
{
    static const char *const phrases[] = {"any",
                                          "halted",
                                          "completed",
                                          "timeout",
                                          "refused",
                                          "exit",
                                          "triple fault",
                                          "dispatched",
                                          "dispatched to LSTAR",
                                          "dispatched to CSTAR",
                                          "dispatched to STAR",
                                          "dispatched to SYSENTER_EIP",
                                          "dispatched to the call gate"};
    static const char *const numbered[] = {"exit", "vector", "dispatched to vector",
                                           "triple fault from vector"};
    const char *rest = NULL;
    for (size_t i = 0; i < sizeof phrases / sizeof *phrases; i++)
        if ((rest = after(outcome, phrases[i])) && !*rest)
            return true;
    for (size_t i = 0; i < sizeof numbered / sizeof *numbered; i++)
        if ((rest = after(outcome, numbered[i])) && *rest == ' ' && is_number(rest + 1, UINT32_MAX, ""))
            return true;
    rest = after(outcome, "triple fault from");
    return is_exception(rest && *rest == ' ' ? rest + 1 : outcome) || is_number(outcome, UINT8_MAX, "");
}

bool expect_holds(const char *outcome, const rs_result *result)
{
    if (isdigit((unsigned char)*outcome))
        return read_number(&outcome) == (uint64_t)result->status;
    return strcasecmp(outcome, "any") == 0 || after(rs_outcome(result).text, outcome);
}
