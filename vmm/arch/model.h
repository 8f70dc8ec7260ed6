/* The model: (vendor, state, instruction) -> new state. It knows nothing of KVM. */
#ifndef ARCH_MODEL_H
#define ARCH_MODEL_H

#include "arch/decode.h"

typedef struct {
    enum {
        X86_CONTINUES, /* at the next instruction, a target or a handler */
        X86_SHUTS_DOWN,
        X86_REFUSED, /* x86.refusal says why */
    } kind;
    /* The exceptions raised. Unless it continues, the state is the one in which the first arose. */
    rs_fault_chain faults;
    const char *rule;
    bool halts;
    bool blocks_interrupts; /* for one instruction, after STI or a load of SS */
    bool hides_breakpoint;  /* on that instruction */
    bool unblocks_nmi;
} x86_outcome;

/* Whether x86_execute can carry out this instruction in this state. */
bool x86_is_modelled(rs_cpu *cpu, const x86_insn *insn);
/* Carries out an instruction, with the fault or the debug trap that follows from it. */
x86_outcome x86_execute(x86 *m, const x86_insn *insn);

typedef enum {
    X86_FAULT,    /* an exception that restarts its instruction */
    X86_TRAP,     /* one that does not, or an instruction breakpoint */
    X86_EXTERNAL, /* an interrupt or NMI */
} x86_event_kind;

/* Delivers an event at RIP through the guest's IDT, with any nested faults. */
x86_outcome x86_deliver(x86 *m, rs_fault event, x86_event_kind kind);
/* What follows a function of the model that returned false. */
x86_outcome x86_deliver_failure(x86 *m);
/* Sets the X86_DR6_* bits in `causes` and delivers #DB. */
x86_outcome x86_deliver_debug(x86 *m, uint64_t causes);

/* The linear address of the handler that a vector's gate names, and whether the gate has a stack of its own.
 */
bool x86_find_handler(x86 *m, uint8_t vector, uint64_t *address, bool *own_stack);
/* Reads the frame on top of the stack, at the first instruction of a handler. */
bool x86_read_frame(x86 *m, uint8_t vector, rs_frame *frame);
/* Undoes the delivery that pushed `frame`, as far as registers go. A selector that is not cached is looked
 * up. */
void x86_unwind(x86 *m, const rs_frame *frame);

/* The instruction's mnemonic, for an op below X86_ENTRY_OPS. */
const char *x86_op_name(x86_op op);

/* The MSRs that a personality owns, by index from 0 until 0. */
uint32_t x86_entry_msr(unsigned index);
/* Where `cpu` keeps one of them, or KERNEL_GS_BASE. NULL for any other. */
uint64_t *x86_msr(rs_cpu *cpu, uint32_t number);

/* Whether this is a MOV to CR0 that turns on 32-bit or PAE paging, with no bit that the manuals forbid. */
bool x86_starts_legacy_paging(const rs_cpu *cpu, const x86_insn *insn);

/* Which of the guest's own breakpoints an instruction meets, before and as it runs, as X86_DR6_HITS. */
unsigned x86_code_breakpoints(const rs_cpu *cpu);
unsigned x86_data_breakpoints(x86 *m, const x86_insn *insn);

/* A sentence for a fault that the host raised at `insn`, which is NULL if it could not be fetched. */
const char *x86_explain_fault(x86 *m, const x86_insn *insn, const rs_fault *fault);

#endif
