/* One instruction, decoded as far as the model and the code that runs the rest on KVM need. */
#ifndef ARCH_DECODE_H
#define ARCH_DECODE_H

#include "arch/segment.h"

typedef enum {
    /* The instructions of a personality. */
    X86_OP_SYSCALL,
    X86_OP_SYSRET,
    X86_OP_SYSENTER,
    X86_OP_SYSEXIT,
    X86_OP_INT,
    X86_OP_INT3,
    X86_OP_INTO,
    X86_OP_ICEBP,
    X86_OP_IRET,
    X86_OP_CALL_FAR,
    X86_OP_JMP_FAR,
    X86_OP_RET_FAR,
    X86_OP_VMCALL,
    X86_OP_VMMCALL,
    X86_OP_CLI,
    X86_OP_STI,
    X86_OP_POPF,
    X86_OP_SWAPGS,
    X86_ENTRY_OPS,

    /* Those that would show or use the state with which the VMM keeps control. */
    X86_OP_PUSHF = X86_ENTRY_OPS,
    X86_OP_MOV_TO_SEGMENT,
    X86_OP_MOV_FROM_SEGMENT,
    X86_OP_POP_SEGMENT,
    X86_OP_PUSH_SEGMENT,
    X86_OP_LOAD_FAR_POINTER,
    X86_OP_LAR,
    X86_OP_LSL,
    X86_OP_VERR,
    X86_OP_VERW,
    X86_OP_LGDT,
    X86_OP_LIDT,
    X86_OP_LLDT,
    X86_OP_LTR,
    X86_OP_SGDT,
    X86_OP_SIDT,
    X86_OP_SLDT,
    X86_OP_STR,
    X86_OP_SMSW,
    X86_OP_MOV_FROM_CR,
    X86_OP_MOV_FROM_DR,
    X86_OP_MOV_TO_DR,
    X86_OP_RDMSR, /* these two are modelled for the entry MSRs only */
    X86_OP_WRMSR,
    X86_OP_HLT,
    X86_OP_RET, /* modelled only to save a step */

    X86_OP_OTHER,
} x86_op;

/* Where execution goes next, for an instruction that does not fault. */
typedef enum {
    X86_FLOW_NEXT,
    X86_FLOW_BRANCH, /* to `target` or the next instruction */
    X86_FLOW_JUMP,
    X86_FLOW_CALL,
    X86_FLOW_NONE,    /* it always faults */
    X86_FLOW_UNKNOWN, /* indirect, or it may change how code is fetched */
} x86_flow;

enum {
    X86_NO_REGISTER = -1
};

typedef struct {
    int64_t displacement; /* RIP-relative operands are resolved into this */
    int8_t base, index;
    uint8_t scale, segment;
    uint8_t address_size;
    uint16_t size;
    bool reads, writes;
} x86_operand;

typedef struct {
    uint64_t rip, next;
    uint8_t bytes[RS_MAX_INSTRUCTION];
    uint8_t length;
    x86_op op;
    x86_flow flow;
    uint64_t target;

    const char *invalid; /* why this encoding is #UD, or NULL */
    bool unknown;        /* to Zydis */
    bool privileged;
    bool is_io;
    bool is_optional; /* CPUID or a control register may forbid it; see arch/ordinary.h */
    bool writes_cr;   /* MOV to the control register `reg` */
    bool rex_w;
    uint8_t operand_size; /* bytes */
    uint8_t reg, rm;      /* the ModRM fields, with REX */
    uint8_t segment;      /* the segment register that it loads or stores */
    uint16_t immediate; /* a vector, a count of bytes to release, or the selector of a direct far transfer */

    bool has_modrm_memory; /* then it is memory[0] */
    bool loads, stores;
    uint8_t memory_count;
    x86_operand memory[3];
} x86_insn;

#define X86_DECODE_CACHE 1024

/* What x86_fetch has decoded, by address. An entry holds while the same bytes are there. All zeros is empty.
 */
typedef struct x86_decode_cache {
    struct {
        unsigned bits;
        x86_insn insn;
    } entry[X86_DECODE_CACHE];
} x86_decode_cache;

/* False if the instruction is longer than `size`. What Zydis does not know gets X86_FLOW_UNKNOWN. */
bool x86_decode(const uint8_t *bytes, size_t size, unsigned bits, uint64_t rip, x86_insn *insn);

/* Fetches and decodes at an offset in CS, faulting as the processor would. Code outside RAM is refused. */
bool x86_fetch(x86 *m, uint64_t rip, x86_insn *insn);

/* The offset, within its segment, of a memory operand. */
uint64_t x86_operand_offset(const rs_cpu *cpu, const x86_operand *operand);

bool x86_is_prefix(uint8_t byte, bool is_64);

#endif
