/* A run for other programs: JSON, and its arms as CSV. */
#include "bench/bench.h"
#include "report/json.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* No timing is good to more than a thousandth. */
static json_t *figure(bool known, double value)
{
    return known ? json_real(round(value * 1000) / 1000) : json_null();
}

static json_t *describe_arm(const bench_run *run, const bench_row *row)
{
    const bench_arm *arm = row->arm;
    const bench_row *other = row->reference;
    const bench_execution_words *how = &bench_executions[row->execution];
    bool timed = bench_is_timed(row), counted = timed && !arm->host_loop;
    double rate = run->setting.ticks_per_ns;
    const struct {
        const char *name;
        json_t *value;
    } fields[] = {
        {"name", json_text(arm->name)},
        {"where", json_text(arm->host_loop ? "host" : "guest")},
        {"group", json_text(bench_groups[arm->group].name)},
        {"outcome", json_text(timed ? "ok" : row->failure.outcome)},
        {"decided_by", json_text(timed                     ? rs_decider_name(how->decided_by)
                                 : row->failure.is_decided ? rs_decider_name(row->failure.decided_by)
                                                           : NULL)},
        {"execution", json_text(timed ? how->name : NULL)},
        {"hardware_time", json_boolean(timed && row->is_hardware)},
        {"ticks_min", figure(timed, row->ticks_min)},
        {"ticks_median", figure(timed, row->ticks_median)},
        {"ticks_spread", figure(timed, row->ticks_spread)},
        {"ns_min", figure(timed, row->ticks_min / rate)},
        {"ns_median", figure(timed, row->ticks_median / rate)},
        {"ns_spread", figure(timed, row->ticks_spread / rate)},
        {"ratio", other ? json_real(bench_ratio(row)) : json_null()},
        {"ratio_to", json_text(other ? other->arm->name : NULL)},
        {"hardware_ratio", json_boolean(other && other->is_hardware && row->is_hardware)},
        {"exits_per_iteration", figure(counted, row->counts[COUNT_EXITS])},
        {"user_exits_per_iteration", figure(counted, row->counts[COUNT_DEVICE] + row->counts[COUNT_STOPS])},
        {"corrections_per_iteration", figure(counted, row->counts[COUNT_CORRECTIONS])},
        {"emulated_per_iteration", figure(counted, row->counts[COUNT_EMULATED])},
        {"attempts", json_integer(row->attempts)},
        {"iterations", json_integer(timed ? (json_int_t)bench_iterations(row) : 0)},
        {"unrolled", json_integer(timed ? row->shape.copies : 0)},
        {"cpl", json_integer(arm->host_loop ? 3 : arm->program.cpl)},
        {"mode", json_text(rs_mode_name(arm->program.mode))},
        {"summary", json_text(arm->summary)},
        {"proof", json_text(timed ? arm->proof->claim : NULL)},
        {"reason", json_text(timed ? NULL : row->failure.reason)},
    };
    json_t *object = must(json_object());
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        json_object_set_new(object, fields[i].name, fields[i].value);
    return object;
}

static json_t *describe_run(const bench_run *run, json_t *arms)
{
    const bench_setting *setting = &run->setting;
    json_t *document = json_document("bench", &run->host), *flaws = json_object(), *groups = json_object();
    for (size_t i = 0; i < setting->flaw_count; i++)
        json_object_set_new(flaws, setting->flaws[i].name, json_text(setting->flaws[i].state));
    for (size_t i = 0; i < run->row_count; i++) {
        const bench_group *group = &bench_groups[run->rows[i].arm->group];
        json_object_set_new(groups, group->name, json_text(group->title));
    }
    json_object_update_new(
        json_object_get(document, "host"),
        must(json_pack("{so so sb so}", "mitigations", flaws, "clocksource", json_text(setting->clocksource),
                       "seccomp", setting->has_seccomp, "kvm_problem",
                       json_text(run->host.usable ? NULL : run->host.problem.message))));
    rs_vendor vendor = run->config.vendor == RS_VENDOR_HOST ? run->host.vendor : run->config.vendor;
    json_object_update_new(
        document, must(json_pack("{ss sb si sf si so so}", "vendor", rs_vendor_name(vendor), "raw",
                                 run->config.raw, "cpu", setting->cpu, "ticks_per_ns", setting->ticks_per_ns,
                                 "working_set", run->guest.working_set, "groups", groups, "arms", arms)));
    return document;
}

static char *cell_text(const json_t *value)
{
    if (json_is_string(value) || json_is_null(value))
        return must(strdup(json_is_null(value) ? "" : json_string_value(value)));
    return must(json_dumps(value, JSON_ENCODE_ANY | JSON_REAL_PRECISION(9)));
}

/* The columns are the fields of the JSON, so that the two cannot drift apart. */
static void print_csv(FILE *out, json_t *arms)
{
    size_t count = json_object_size(json_array_get(arms, 0));
    table t = {out, FORMAT_CSV, must(calloc(count, sizeof *t.columns)), count, false};
    table_cell *cells = must(calloc(count, sizeof *cells));
    for (size_t row = 0; row < json_array_size(arms); row++) {
        size_t column = 0;
        const char *name;
        json_t *value;
        json_object_foreach(json_array_get(arms, row), name, value)
        {
            t.columns[column].title = name;
            cells[column++].text = cell_text(value);
        }
        if (row == 0)
            table_head(&t);
        table_row(&t, cells);
        while (column > 0)
            free((char *)cells[--column].text);
    }
    free(cells);
    free(t.columns);
    json_decref(arms);
}

void bench_print_data(FILE *out, const bench_run *run, output_format format)
{
    json_t *arms = must(json_array());
    for (size_t i = 0; i < run->row_count; i++)
        json_array_append_new(arms, describe_arm(run, &run->rows[i]));
    if (format == FORMAT_CSV)
        print_csv(out, arms);
    else
        json_print(out, describe_run(run, arms));
}
