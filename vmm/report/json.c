/* The library's values as JSON. */
#include "report/json.h"

#include "report/text.h"
#include "report/words.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

json_t *json_hex(uint64_t value)
{
    char text[sizeof "0x" + 16];
    return json_stringn_nocheck(text, snprintf(text, sizeof text, "0x%" PRIx64, value));
}

json_t *json_bytes(const char *bytes, size_t size)
{
    json_t *exact = json_stringn(bytes, size);
    if (exact)
        return exact;
    char *visible = text_visible(bytes, size, true);
    json_t *spelt = json_string(visible);
    free(visible);
    return spelt;
}

json_t *json_text(const char *string)
{
    return string ? json_bytes(string, strlen(string)) : json_null();
}

json_t *json_document(const char *kind, const rs_host *host)
{
    json_t *about = must(json_pack(
        "{ss so so so so sb sb}", "vendor", rs_vendor_name(host->vendor), "processor",
        json_text(host->processor), "kernel", json_text(host->kernel), "backend", json_text(host->backend),
        "hypervisor", json_text(*host->hypervisor ? host->hypervisor : NULL), "emulated_processor",
        host->emulated_processor, "kvm_usable", host->usable));
    if (host->usable)
        json_object_update_new(about,
                               json_pack("{sb sb sI}", "emulates_ring0", host->emulates_ring0, "breakpoints",
                                         host->breakpoints, "tsc_khz", (json_int_t)host->tsc_khz));
    return must(json_pack("{si ss ss so}", "format_version", RESULT_FORMAT_VERSION, "kind", kind, "version",
                          rs_version(), "host", about));
}

/* Only ASCII is written, so that no guest's text can act on a terminal. */
void json_print(FILE *out, json_t *document)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(9));
    fputc('\n', out);
    json_decref(document);
}

json_t *json_exits(const uint64_t exits[RS_EXIT_REASONS])
{
    json_t *object = must(json_object());
    for (unsigned reason = 0; reason < RS_EXIT_REASONS; reason++)
        if (exits[reason] > 0)
            json_object_set_new(object, rs_exit_name(reason), json_integer((json_int_t)exits[reason]));
    return object;
}

json_t *json_instruction(const rs_instruction *instruction)
{
    if (!instruction->known)
        return json_null();
    return must(json_pack("{ss ss so si ss ss? ss?}", "text", rs_instruction_text(instruction).text, "bytes",
                          words_for_bytes(instruction->bytes, instruction->length).text, "address",
                          json_hex(instruction->address), "cpl", instruction->cpl, "mode",
                          rs_mode_name(instruction->mode), "entry", instruction->entry, "rule",
                          instruction->rule));
}

json_t *json_faults(const rs_fault_chain *faults)
{
    json_t *list = must(json_array());
    for (unsigned i = 0; i < faults->count; i++) {
        const rs_fault *fault = &faults->fault[i];
        json_array_append_new(
            list, json_pack("{ss si so so ss ss?}", "name", rs_fault_name(fault).text, "vector",
                            fault->vector, "error", fault->has_error ? json_hex(fault->error) : json_null(),
                            "address", fault->vector == X86_PF ? json_hex(fault->address) : json_null(),
                            "detail", rs_fault_detail(fault).text, "reason", fault->reason));
    }
    return list;
}

json_t *json_registers(const rs_cpu *cpu)
{
    json_t *object = must(json_object());
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        json_object_set_new(object, rs_gpr_name(i), json_hex(cpu->gpr[i]));
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        json_object_set_new(object, rs_segment_name(i), json_hex(cpu->segment[i].selector));
    json_object_update_new(object, json_pack("{so so so so so so so}", "rip", json_hex(cpu->rip), "rflags",
                                             json_hex(cpu->rflags), "cr0", json_hex(cpu->cr0), "cr2",
                                             json_hex(cpu->cr2), "cr3", json_hex(cpu->cr3), "cr4",
                                             json_hex(cpu->cr4), "efer", json_hex(cpu->efer)));
    return object;
}

json_t *json_frame(const rs_frame *frame)
{
    return must(json_pack("{so so so so so so}", "rip", json_hex(frame->rip), "cs", json_hex(frame->cs),
                          "rflags", json_hex(frame->rflags), "rsp", json_hex(frame->rsp), "ss",
                          json_hex(frame->ss), "error",
                          frame->has_error ? json_hex(frame->error) : json_null()));
}

void json_add_result(json_t *object, const rs_result *result)
{
    json_object_update_new(
        object,
        must(json_pack(
            "{ss sb si ss ss so ss so so ss? so so sI sI sf}", "vendor", rs_vendor_name(result->vendor),
            "raw", result->raw, "status", result->status, "end", rs_end_name(result->end), "outcome",
            rs_outcome(result).text, "instruction", json_instruction(&result->instruction), "decided_by",
            rs_decider_name(result->instruction.decided_by), "faults", json_faults(&result->faults), "frame",
            result->has_frame ? json_frame(&result->frame) : json_null(), "refusal",
            *result->refusal ? result->refusal : NULL, "registers", json_registers(&result->cpu), "exits",
            json_exits(result->exits), "corrections", (json_int_t)result->corrections, "replays",
            (json_int_t)result->replays, "seconds", (double)result->nanoseconds / 1e9)));
}
