/* Lays a result out as a headline and a few labelled lines. */
#include "report/verdict.h"

#include "report/place.h"
#include "report/text.h"
#include "report/words.h"

#include <inttypes.h>

static void print_instruction(FILE *out, const rs_instruction *instruction, const char *place)
{
    fprintf(out, VERDICT_LABEL, "instruction");
    if (instruction->length > 0)
        fprintf(out, "%s (%s)", rs_instruction_text(instruction).text,
                words_for_bytes(instruction->bytes, instruction->length).text);
    else
        fputs("none could be fetched", out);
    fprintf(out, " at 0x%" PRIx64 "%s, CPL %u, %s mode\n", instruction->address, place_suffix(place).text,
            instruction->cpl, words_for_mode(instruction->mode));
}

static void print_fault(FILE *out, const rs_fault *fault, bool with_number)
{
    rs_text detail = rs_fault_detail(fault);
    fputs(rs_fault_name(fault).text, out);
    if (with_number && rs_vector_name(fault->vector))
        fprintf(out, ", vector %u", fault->vector);
    fprintf(out, "%s%s\n", *detail.text ? ": " : "", detail.text);
}

/* A double fault follows from the two before it. Any other fault arose in delivering the one before. */
static void print_failed_delivery(FILE *out, const rs_fault *event, const rs_fault *fault)
{
    fprintf(out, VERDICT_LABEL, "then");
    if (fault->vector == X86_DF) {
        fputs("those two make a double fault, #DF(0)\n", out);
        return;
    }
    fprintf(out, "delivering %s raised ", rs_fault_name(&(rs_fault){.vector = event->vector}).text);
    print_fault(out, fault, false);
    if (fault->reason)
        fprintf(out, VERDICT_LABEL "%s\n", "", fault->reason);
}

static void print_faults(FILE *out, const rs_result *result)
{
    const rs_fault_chain *faults = &result->faults;
    const char *rule = result->instruction.rule, *reason = faults->count > 0 ? faults->fault[0].reason : NULL;
    if (faults->count > 0) {
        fprintf(out, VERDICT_LABEL, faults->count > 1 ? "first fault" : "fault");
        print_fault(out, &faults->fault[0], true);
    }
    if (rule)
        fprintf(out, VERDICT_LABEL "%s\n", "rule", rule);
    if (reason && reason != rule)
        fprintf(out, VERDICT_LABEL "%s\n", rule ? "" : "rule", reason);
    for (unsigned i = 1; i < faults->count; i++)
        print_failed_delivery(out, &faults->fault[i - 1], &faults->fault[i]);
    if (result->end == RS_END_TRIPLE_FAULT && faults->count > 0)
        fprintf(out, VERDICT_LABEL "the processor shut down\n", "then");
    else if (result->end == RS_END_TRIPLE_FAULT)
        fprintf(out, VERDICT_LABEL "not known: the host shut down without showing it%s\n", "first fault",
                result->raw ? "; try without --raw" : "");
}

void verdict_print_with_scene(FILE *out, const rs_result *result, const scene *s)
{
    const rs_instruction *instruction = &result->instruction;
    fprintf(out, "vmm: %s%s%s as %s%s (status %d)%s%s\n",
            text_style_code(out, result->status == 0 ? STYLE_GOOD : STYLE_BAD), rs_outcome(result).text,
            text_style_code(out, STYLE_PLAIN), words_for_vendor(result->vendor),
            result->raw ? ", uncorrected" : "", result->status, *result->refusal ? ": " : "",
            result->refusal);
    if (instruction->known)
        print_instruction(out, instruction, s->place.text);
    print_faults(out, result);
    bool ran =
        result->end != RS_END_REFUSED && result->end != RS_END_TIMEOUT && result->end != RS_END_INTERRUPTED;
    if (instruction->known && ran)
        fprintf(out, VERDICT_LABEL "%s (%s)\n", "decided by", rs_decider_name(instruction->decided_by),
                words_for_decider(instruction->decided_by));
    else if (!result->raw)
        fprintf(out, VERDICT_LABEL "%" PRIu64 " entry instruction%s\n", "corrected", result->corrections,
                result->corrections == 1 ? "" : "s");
    fprintf(out, VERDICT_LABEL "%s\n", "exits", words_for_exits(result->exits).text);
    scene_print(out, s);
}

void verdict_print(FILE *out, const rs_result *result)
{
    verdict_print_with_scene(out, result, &(scene){0});
}
