/* Chooses the arms of a run. */
#include "bench/bench.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

void bench_add(bench_run *run, const bench_arm *arm)
{
    run->rows = must(reallocarray(run->rows, run->row_count + 1, sizeof *run->rows));
    run->rows[run->row_count++] = (bench_row){.arm = arm};
}

static const bench_arm *arm_at(size_t index)
{
    const bench_arm *arm = bench_guest_arms;
    for (; index > 0; index--)
        if (!(++arm)->name && !arm[-1].host_loop)
            arm = bench_host_arms;
    return arm->name ? arm : NULL;
}

typedef enum {
    MATCH_WHOLE, /* the name or a pattern for it, the group, or "guest" or "host" */
    MATCH_PART,
    MATCH_KINDS,
} match_kind;

static bool matches(const bench_arm *arm, const char *word, match_kind kind)
{
    if (kind == MATCH_PART)
        return strcasestr(arm->name, word) != NULL;
    return fnmatch(word, arm->name, FNM_CASEFOLD) == 0 ||
           strcasecmp(word, bench_groups[arm->group].name) == 0 ||
           strcasecmp(word, arm->host_loop ? "host" : "guest") == 0;
}

/* A word that is a whole name means just that, so "call" does not bring every SYSCALL with it. */
static bool mark(const char *word, bool *chosen, rs_error *error)
{
    bool found = false;
    for (match_kind kind = MATCH_WHOLE; kind < MATCH_KINDS && !found; kind++)
        for (size_t i = 0; arm_at(i); i++)
            if (matches(arm_at(i), word, kind))
                found = chosen[i] = true;
    return found || rs_fail(error, "no arm or group matches '%s'; vmm bench --list names them", word);
}

bool bench_select(bench_run *run, char *const *filters, size_t count, rs_error *error)
{
    size_t arms = 1;
    while (arm_at(arms))
        arms++;
    bool *chosen = must(calloc(arms, sizeof *chosen)), valid = true;
    for (size_t i = 0; i < count && valid; i++) {
        char *list = must(strdup(filters[i])), *rest = NULL, *word = strtok_r(list, ", \t", &rest);
        valid = word || rs_fail(error, "a filter is empty; vmm bench --list names the arms");
        for (; word && valid; word = strtok_r(NULL, ", \t", &rest))
            valid = mark(word, chosen, error);
        free(list);
    }
    for (size_t i = 0; i < arms && valid; i++)
        if (chosen[i] || count == 0)
            bench_add(run, arm_at(i));
    free(chosen);
    return valid;
}
