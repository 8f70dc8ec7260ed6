/* One guest as JSON. docs/sweep.md describes the fields. */
#include "report/json.h"
#include "sweep/print.h"

#include <stdlib.h>

static json_t *json_run(const sweep_run *run)
{
    const rs_result *result = &run->result;
    return json_pack("{ss si ss ss ss? sb so ss so ss? so sf sI so}", "vendor",
                     rs_vendor_name(result->vendor), "status", result->status, "end",
                     rs_end_name(result->end), "outcome", rs_outcome(result).text, "expected", run->expected,
                     "ok", run->ok, "instruction", json_instruction(&result->instruction), "decided_by",
                     rs_decider_name(result->instruction.decided_by), "faults", json_faults(&result->faults),
                     "refusal", *result->refusal ? result->refusal : NULL, "exits", json_exits(result->exits),
                     "seconds", (double)result->nanoseconds / 1e9, "console_bytes",
                     (json_int_t)run->console_size, "console_tail", json_bytes(run->tail, run->tail_size));
}

static json_t *json_console(const console_divergence *console)
{
    if (!console->found)
        return json_null();
    json_t *object =
        json_pack("{so}", "line", console->line ? json_integer((json_int_t)console->line) : json_null());
    for (size_t side = 0; side < SWEEP_VENDORS; side++)
        json_object_set_new(object, rs_vendor_name(RS_VENDOR_INTEL + side),
                            console->line && !console->side[side].ended
                                ? json_bytes(console->side[side].text, console->side[side].size)
                                : json_null());
    return object;
}

static json_t *json_entry(const entry_divergence *entry)
{
    static const char *const kinds[] = {[PARTING_NONE] = "none",
                                        [PARTING_OUTCOME] = "outcome",
                                        [PARTING_PATH] = "path",
                                        [PARTING_UNKNOWN] = "unknown"};
    if (entry->kind == PARTING_NOT_SOUGHT)
        return json_null();
    json_t *object = json_pack("{ss sI so}", "kind", kinds[entry->kind], "agreed", (json_int_t)entry->agreed,
                               "symbol", json_text(entry->symbol));
    for (size_t side = 0; side < SWEEP_VENDORS; side++) {
        const sweep_event *event = &entry->side[side];
        json_object_set_new(object, rs_vendor_name(RS_VENDOR_INTEL + side),
                            event->instruction.known
                                ? json_pack("{so ss}", "instruction", json_instruction(&event->instruction),
                                            "outcome", event_outcome(event).text)
                                : json_null());
    }
    return object;
}

json_t *json_guest(const sweep_guest *guest)
{
    json_t *runs = must(json_array());
    for (size_t i = 0; i < guest->run_count; i++)
        json_array_append_new(runs, must(json_run(&guest->run[i])));
    json_t *divergence = guest_differs(guest) ? json_pack("{so so}", "entry", json_entry(&guest->entry),
                                                          "console", json_console(&guest->console))
                                              : json_null();
    return must(json_pack("{so sb so sb so so}", "image", json_text(guest->name), "ok",
                          guest->verdict == SUITE_PASSED, "error", json_text(guest->problem), "differs",
                          guest_differs(guest), "runs", runs, "divergence", divergence));
}
