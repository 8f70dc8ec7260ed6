/* Lays a result out as a headline and a few labelled lines. */
#include "report/verdict.h"

#include "report/text.h"
#include "report/words.h"

#include <inttypes.h>

#define LABEL "  %-12s "

static void print_faults(FILE *out, const rs_result *result)
{
    const rs_fault_chain *faults = &result->faults;
    for (unsigned i = 0; i < faults->count; i++) {
        const rs_fault *fault = &faults->fault[i];
        rs_text detail = rs_fault_detail(fault);
        const char *reason = fault->reason == result->instruction.rule ? NULL : fault->reason;
        if (faults->count > 1 || *detail.text || reason)
            fprintf(out, LABEL "%s%s%s%s%s\n", i == 0 ? "fault" : "then", rs_fault_name(fault).text,
                    *detail.text ? ", " : "", detail.text, reason ? ". " : "", reason ? reason : "");
    }
}

void verdict_print(FILE *out, const rs_result *result)
{
    const rs_instruction *instruction = &result->instruction;
    fprintf(out, "vmm: %s%s%s as %s%s (status %d)%s%s\n",
            text_style_code(out, result->status == 0 ? STYLE_GOOD : STYLE_BAD), rs_outcome(result).text,
            text_style_code(out, STYLE_PLAIN), words_for_vendor(result->vendor),
            result->raw ? ", uncorrected" : "", result->status, *result->refusal ? ": " : "",
            result->refusal);
    if (instruction->known)
        fprintf(out, LABEL "%s (%s) at 0x%" PRIx64 ", CPL %u, %s mode\n", "instruction",
                rs_instruction_text(instruction).text,
                words_for_bytes(instruction->bytes, instruction->length).text, instruction->address,
                instruction->cpl, words_for_mode(instruction->mode));
    if (instruction->rule)
        fprintf(out, LABEL "%s\n", "rule", instruction->rule);
    print_faults(out, result);
    if (instruction->known)
        fprintf(out, LABEL "%s (%s)\n", "decided by", rs_decider_name(instruction->decided_by),
                words_for_decider(instruction->decided_by));
    else if (!result->raw)
        fprintf(out, LABEL "%" PRIu64 " entry instructions\n", "corrected", result->corrections);
    fprintf(out, LABEL "%s\n", "exits", words_for_exits(result->exits).text);
}
