/* How a cell ends, as one value that can be predicted, observed, compared and put into words. */
#ifndef MATRIX_OUTCOME_H
#define MATRIX_OUTCOME_H

#include <ringside/ringside.h>

/* In the order in which a difference is worth mentioning. */
typedef enum {
    FIELD_NONE,
    FIELD_CPL,
    FIELD_BITS,
    FIELD_SEGMENT, /* the selectors, from RS_ES */
    FIELD_CS = FIELD_SEGMENT + RS_CS,
    FIELD_SS = FIELD_SEGMENT + RS_SS,
    FIELD_RIP = FIELD_SEGMENT + RS_SEGMENT_COUNT,
    FIELD_IF, /* repeats one bit of the next, so that a summary can show it */
    FIELD_RFLAGS,
    FIELD_FRAME_ERROR, /* the frame is what an interrupt or a far call pushed */
    FIELD_FRAME_RIP,
    FIELD_FRAME_CS,
    FIELD_FRAME_RFLAGS,
    FIELD_FRAME_RSP,
    FIELD_FRAME_SS,
    FIELD_GPR, /* from RS_RAX */
    FIELD_RAX = FIELD_GPR + RS_RAX,
    FIELD_RCX = FIELD_GPR + RS_RCX,
    FIELD_RDX = FIELD_GPR + RS_RDX,
    FIELD_RBX = FIELD_GPR + RS_RBX,
    FIELD_RSP = FIELD_GPR + RS_RSP,
    FIELD_R11 = FIELD_GPR + RS_R11,
    FIELD_GS_BASE = FIELD_GPR + RS_GPR_COUNT,
    FIELD_KERNEL_GS_BASE,
    FIELD_DR6,
    FIELD_COUNT,
} matrix_field;

typedef struct {
    rs_end end;
    unsigned handler; /* as in rs_result, or 0 */
    uint64_t defined; /* one bit for each field that has a value */
    uint64_t value[FIELD_COUNT];
} matrix_outcome;

void outcome_set(matrix_outcome *outcome, matrix_field field, uint64_t value);
bool outcome_has(const matrix_outcome *outcome, matrix_field field);
/* Every field but the frame. */
void outcome_take_cpu(matrix_outcome *outcome, const rs_cpu *cpu);

/* Whether `expected` defines the field and `observed` does not have that value. */
bool outcome_differs_in(const matrix_outcome *expected, const matrix_outcome *observed, matrix_field field);
bool outcome_matches(const matrix_outcome *expected, const matrix_outcome *observed);

typedef struct {
    char text[64];
} matrix_words;

const char *outcome_field_name(matrix_field field);
/* "0x2b", or "-" for a field that is not defined. */
matrix_words outcome_field_text(const matrix_outcome *outcome, matrix_field field);
/* "#GP(0x40a)", "to LSTAR", "ss=0x28". It started at `cpl`; `shows` stands in for a plain success. */
matrix_words outcome_summary(const matrix_outcome *outcome, unsigned cpl, matrix_field shows);
/* Where two different outcomes have one summary, replaces both by the first field that tells them apart. */
void outcome_contrast(const matrix_outcome *a, const matrix_outcome *b, matrix_words *for_a,
                      matrix_words *for_b);

#endif
