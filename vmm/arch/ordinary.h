/* Instructions that are the same under any vendor: what each needs, and a copy of it that can run elsewhere.
 */
#ifndef ARCH_ORDINARY_H
#define ARCH_ORDINARY_H

#include "arch/decode.h"

/* A bit of CPUID. `leaf` is 0 when the instruction needs none. */
typedef struct {
    uint32_t leaf;
    uint8_t subleaf;
    uint8_t output; /* RS_RAX to RS_RBX */
    uint8_t bit;
} x86_feature;

typedef enum {
    X86_ORDINARY_OTHER,
    X86_ORDINARY_PORTABLE, /* it does the same at 64-bit CPL 3, and has at most a ModRM operand in memory */
    X86_ORDINARY_SET_AC,
    X86_ORDINARY_CLEAR_AC,
    X86_ORDINARY_READ_BASE, /* of `segment` */
    X86_ORDINARY_WRITE_BASE,
    X86_ORDINARY_WRITE_XCR0,
} x86_ordinary_kind;

typedef struct {
    x86_ordinary_kind kind;
    x86_feature feature;
    unsigned segment;

    /* Which controls of CR0, CR4 and XCR0 it answers to. */
    bool uses_x87, uses_mmx, uses_sse, waits, needs_osxsave, needs_fpu, reads_time;
    uint8_t needs_in_xcr0;

    bool reads_xcr0;    /* XGETBV */
    bool has_open_size; /* XSAVE and XRSTOR, whose operand is as long as the state that is asked for */
    bool names_line;    /* the operand stands for a cache line, and only its first byte is checked */

    /* The copy. Its memory operand is RIP-relative, with the displacement at this offset. */
    uint8_t bytes[RS_MAX_INSTRUCTION];
    uint8_t length, displacement_at;
} x86_ordinary;

x86_ordinary x86_study_ordinary(const x86_insn *insn, unsigned bits);

/* Raises what CR0, CR4, XCR0 and the CPL make of the instruction. */
bool x86_check_ordinary(x86 *m, const x86_ordinary *o, uint64_t xcr0);
/* Carries out one of the kinds for AC or a base, once it has been checked. */
bool x86_run_ordinary(x86 *m, const x86_insn *insn, const x86_ordinary *o);

/* KVM's emulator takes LZCNT and TZCNT for BSR and BSF, and may run RDFSBASE's kind without CR4.FSGSBASE. */
bool x86_is_misemulated(const x86_insn *insn, unsigned bits);

#endif
