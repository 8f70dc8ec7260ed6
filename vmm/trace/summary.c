/* Counts a trace by reason, and prints the counts as tables or as JSON. */
#include "trace/summary.h"

#include "report/json.h"
#include "report/table.h"

#include <inttypes.h>
#include <string.h>

#define COLUMNS 4

static const struct {
    const char *title, *key;
    const char *mark_title, *mark_key; /* NULL if nothing is marked */
    bool is_timed;
} groups[GROUPS] = {
    [GROUP_EXITS] = {"exits to the VMM", "exits", "only when traced", "only_when_traced", true},
    [GROUP_ENTRIES] = {"entry instructions", "entries", "no exit untraced", "no_exit_when_untraced", true},
    [GROUP_DELIVERIES] = {"deliveries", "deliveries", NULL, NULL, true},
    [GROUP_HARDWARE] = {"exit reasons", "hardware_exits", "handled by KVM", "handled_by_kvm", false},
};

void summary_add(trace_summary *s, summary_group group, const char *name, bool marked, uint64_t nanoseconds)
{
    summary_row *row = s->rows[group];
    while (row->name && row->name != name && row < &s->rows[group][SUMMARY_ROWS - 2])
        row++;
    row->name = name;
    row->count++;
    row->marked += marked;
    row->nanoseconds += nanoseconds;
}

static void print_group(const trace_summary *s, summary_group group, FILE *out)
{
    char title[32];
    snprintf(title, sizeof title, "%s%s%s", group == GROUP_HARDWARE ? s->extension : "",
             group == GROUP_HARDWARE ? " " : "", groups[group].title);
    table_column columns[COLUMNS] = {
        {.title = title, .width = 20},
        {.title = "count", .is_number = true, .width = 9},
        {.title = groups[group].mark_title ? groups[group].mark_title : "", .is_number = true, .width = 16},
        {.title = "time in the VMM", .is_number = true}};
    table t = {.out = out, .columns = columns, .count = groups[group].is_timed ? COLUMNS : COLUMNS - 1};
    fputc('\n', out);
    table_head(&t);
    for (const summary_row *row = s->rows[group]; row->name; row++) {
        char count[24], marked[24] = "";
        rs_text time = line_duration(row->nanoseconds);
        snprintf(count, sizeof count, "%" PRIu64, row->count);
        if (groups[group].mark_title)
            snprintf(marked, sizeof marked, "%" PRIu64, row->marked);
        table_row(
            &t, (table_cell[]){{.text = row->name}, {.text = count}, {.text = marked}, {.text = time.text}});
    }
}

/* KVM counts every VM exit. Where it interprets the guest, the VMM is also called with no VM exit at all. */
static uint64_t handled_by_kvm(const trace_summary *s)
{
    uint64_t all = rs_counter(&s->counters, "exits"), passed_on = 0;
    for (const summary_row *row = s->rows[GROUP_EXITS]; row->name; row++)
        passed_on += row->count;
    return all > passed_on ? all - passed_on : 0;
}

static void print_counters(const trace_summary *s, FILE *out)
{
    fprintf(out, "KVM's counters: %" PRIu64 " VM exits, at least %" PRIu64 " of them handled by KVM itself\n",
            rs_counter(&s->counters, "exits"), handled_by_kvm(s));
    int column = 0;
    for (size_t i = 0; i < s->counters.count; i++) {
        const char *name = s->counters.counter[i].name;
        if (s->counters.counter[i].value == 0 || strcmp(name, "exits") == 0)
            continue;
        bool wraps = column + strlen(name) > 68;
        fputs(column == 0 ? "  " : wraps ? ",\n  " : ", ", out);
        column = (wraps ? 0 : column) + 2 + fprintf(out, "%s %" PRIu64, name, s->counters.counter[i].value);
    }
    fputs(column > 0 ? "\n" : "", out);
}

void summary_print(const trace_summary *s, FILE *out)
{
    for (summary_group group = 0; group < GROUPS; group++)
        if (s->rows[group][0].name)
            print_group(s, group, out);
    fputc('\n', out);
    if (s->steps > 0)
        fprintf(out, "Other instructions: %" PRIu64 "\n", s->steps);
    print_counters(s, out);
    if (*s->hardware_note.message)
        fprintf(out, "VMX or SVM exit reasons: %s\n", s->hardware_note.message);
    fputc('\n', out);
}

static json_t *json_group(const trace_summary *s, summary_group group)
{
    json_t *object = must(json_object());
    for (const summary_row *row = s->rows[group]; row->name; row++) {
        json_t *fields = must(json_pack("{sI}", "count", (json_int_t)row->count));
        if (groups[group].mark_key)
            json_object_set_new(fields, groups[group].mark_key, json_integer((json_int_t)row->marked));
        if (groups[group].is_timed)
            json_object_set_new(fields, "nanoseconds", json_integer((json_int_t)row->nanoseconds));
        json_object_set_new(object, row->name, fields);
    }
    return object;
}

json_t *summary_json(const trace_summary *s)
{
    json_t *object = must(json_object()), *counters = must(json_object());
    for (summary_group group = 0; group < GROUPS; group++)
        json_object_set_new(object, groups[group].key, json_group(s, group));
    for (size_t i = 0; i < s->counters.count; i++)
        json_object_set_new(counters, s->counters.counter[i].name,
                            json_integer((json_int_t)s->counters.counter[i].value));
    json_object_update_new(object, json_pack("{ss? sI so sI}", "hardware_note",
                                             *s->hardware_note.message ? s->hardware_note.message : NULL,
                                             "steps", (json_int_t)s->steps, "kvm_counters", counters,
                                             "handled_by_kvm", (json_int_t)handled_by_kvm(s)));
    return object;
}
