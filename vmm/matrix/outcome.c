/* The one comparison and the one formatter of a cell's outcome. */
#include "matrix/outcome.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

_Static_assert(FIELD_COUNT <= 64, "each field has a bit in `defined`");

void outcome_set(matrix_outcome *outcome, matrix_field field, uint64_t value)
{
    outcome->value[field] = value;
    outcome->defined |= UINT64_C(1) << field;
}

bool outcome_has(const matrix_outcome *outcome, matrix_field field)
{
    return outcome->defined >> field & 1;
}

void outcome_take_cpu(matrix_outcome *outcome, const rs_cpu *cpu)
{
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        outcome_set(outcome, FIELD_GPR + i, cpu->gpr[i]);
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        outcome_set(outcome, FIELD_SEGMENT + i, cpu->segment[i].selector);
    outcome_set(outcome, FIELD_CPL, rs_cpl(cpu));
    outcome_set(outcome, FIELD_BITS, rs_code_bits(cpu));
    outcome_set(outcome, FIELD_RIP, cpu->rip);
    outcome_set(outcome, FIELD_IF, (cpu->rflags & X86_FLAG_IF) != 0);
    outcome_set(outcome, FIELD_RFLAGS, cpu->rflags);
    outcome_set(outcome, FIELD_GS_BASE, cpu->segment[RS_GS].base);
    outcome_set(outcome, FIELD_KERNEL_GS_BASE, cpu->msr.kernel_gs_base);
    outcome_set(outcome, FIELD_DR6, cpu->debug.dr6);
}

bool outcome_differs_in(const matrix_outcome *expected, const matrix_outcome *observed, matrix_field field)
{
    return outcome_has(expected, field) &&
           (!outcome_has(observed, field) || expected->value[field] != observed->value[field]);
}

static matrix_field first_difference(const matrix_outcome *expected, const matrix_outcome *observed)
{
    for (matrix_field field = FIELD_NONE + 1; field < FIELD_COUNT; field++)
        if (outcome_differs_in(expected, observed, field))
            return field;
    return FIELD_NONE;
}

bool outcome_matches(const matrix_outcome *expected, const matrix_outcome *observed)
{
    return expected->end == observed->end && expected->handler == observed->handler &&
           first_difference(expected, observed) == FIELD_NONE;
}

const char *outcome_field_name(matrix_field field)
{
    static const char *const names[FIELD_COUNT] = {
        [FIELD_CPL] = "cpl",
        [FIELD_BITS] = "bits",
        [FIELD_RIP] = "rip",
        [FIELD_IF] = "if",
        [FIELD_RFLAGS] = "rflags",
        [FIELD_FRAME_ERROR] = "frame.error",
        [FIELD_FRAME_RIP] = "frame.rip",
        [FIELD_FRAME_CS] = "frame.cs",
        [FIELD_FRAME_RFLAGS] = "frame.rflags",
        [FIELD_FRAME_RSP] = "frame.rsp",
        [FIELD_FRAME_SS] = "frame.ss",
        [FIELD_GS_BASE] = "gs_base",
        [FIELD_KERNEL_GS_BASE] = "kernel_gs_base",
        [FIELD_DR6] = "dr6",
    };
    if (names[field])
        return names[field];
    return field < FIELD_GPR ? rs_segment_name(field - FIELD_SEGMENT) : rs_gpr_name(field - FIELD_GPR);
}

matrix_words outcome_field_text(const matrix_outcome *outcome, matrix_field field)
{
    matrix_words out = {"-"};
    bool is_decimal = field == FIELD_CPL || field == FIELD_BITS || field == FIELD_IF;
    if (outcome_has(outcome, field))
        snprintf(out.text, sizeof out.text, is_decimal ? "%" PRIu64 : "%#" PRIx64, outcome->value[field]);
    return out;
}

static matrix_words name_and_value(const matrix_outcome *outcome, matrix_field field)
{
    matrix_words out;
    snprintf(out.text, sizeof out.text, "%s=%.20s", outcome_field_name(field),
             outcome_field_text(outcome, field).text);
    return out;
}

matrix_words outcome_summary(const matrix_outcome *outcome, unsigned cpl, matrix_field shows)
{
    if (shows != FIELD_NONE && (outcome->end == RS_END_SNIPPET || outcome->end == RS_END_ENTERED))
        return name_and_value(outcome, shows);

    rs_result result = {.end = outcome->end, .handler = outcome->handler};
    result.faults.count = outcome->end == RS_END_FAULT;
    result.faults.fault[0] = (rs_fault){.vector = outcome->handler,
                                        .has_error = outcome_has(outcome, FIELD_FRAME_ERROR),
                                        .error = outcome->value[FIELD_FRAME_ERROR]};
    rs_text words = rs_outcome(&result);
    const char *brief = outcome->end == RS_END_ENTERED ? strchr(words.text, ' ') + 1 : words.text;
    unsigned raised_at = outcome->value[FIELD_FRAME_CS] & 3;
    bool moved = outcome->end == RS_END_FAULT && outcome_has(outcome, FIELD_FRAME_CS) && raised_at != cpl;
    matrix_words out;
    snprintf(out.text, sizeof out.text, moved ? "%.40s at CPL %u" : "%.40s", brief, raised_at);
    return out;
}

void outcome_contrast(const matrix_outcome *a, const matrix_outcome *b, matrix_words *for_a,
                      matrix_words *for_b)
{
    matrix_field field = strcmp(for_a->text, for_b->text) == 0 ? first_difference(a, b) : FIELD_NONE;
    if (field != FIELD_NONE) {
        *for_a = name_and_value(a, field);
        *for_b = name_and_value(b, field);
    }
}
