/* Processor state and the other plain values of x86 that the library takes and returns. */
#ifndef RINGSIDE_CPU_H
#define RINGSIDE_CPU_H

#include <ringside/x86.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
    RS_VENDOR_HOST, /* whichever of the two this machine is */
    RS_VENDOR_INTEL,
    RS_VENDOR_AMD,
} rs_vendor;

typedef enum {
    RS_MODE_64,
    RS_MODE_COMPAT,
    RS_MODE_LEGACY,
    RS_MODE_V86,
    RS_MODE_REAL,
} rs_mode;

/* Registers are numbered as instructions encode them. */
/* clang-format off */
enum { RS_RAX, RS_RCX, RS_RDX, RS_RBX, RS_RSP, RS_RBP, RS_RSI, RS_RDI,
       RS_R8,  RS_R9,  RS_R10, RS_R11, RS_R12, RS_R13, RS_R14, RS_R15, RS_GPR_COUNT };
enum { RS_ES, RS_CS, RS_SS, RS_DS, RS_FS, RS_GS, RS_SEGMENT_COUNT };
/* clang-format on */

/* A segment register with its cached descriptor. It is unusable when X86_SEG_P is clear. */
typedef struct {
    uint64_t base;
    uint32_t limit; /* in bytes */
    uint16_t selector;
    uint16_t attributes; /* X86_SEG_* */
} rs_segment;

typedef struct {
    uint64_t base;
    uint64_t limit;
} rs_table;

typedef struct {
    uint64_t star, lstar, cstar, fmask;
    uint64_t sysenter_cs, sysenter_esp, sysenter_eip;
    uint64_t kernel_gs_base;
} rs_entry_msrs;

typedef struct {
    uint64_t address[4];
    uint64_t dr6, dr7;
} rs_debug_registers;

/* The state as the guest sees it. It has no padding, so memcmp compares two of them. */
typedef struct {
    uint64_t gpr[RS_GPR_COUNT];
    uint64_t rip, rflags;
    rs_segment segment[RS_SEGMENT_COUNT];
    rs_segment ldtr, tr;
    rs_table gdtr, idtr;
    uint64_t cr0, cr2, cr3, cr4, efer;
    rs_entry_msrs msr;
    rs_debug_registers debug;
} rs_cpu;

/* An exception or an interrupt. */
typedef struct {
    uint8_t vector;
    bool has_error;
    uint32_t error;
    uint64_t address;   /* for #PF, the value of CR2 */
    const char *reason; /* the rule that was broken, as a static sentence, or NULL */
} rs_fault;

/* The longest chain is benign, contributory, #PF, #PF, #DF, and the fault that stops the #DF. */
#define RS_MAX_FAULTS 6

/* An event, then each fault raised while delivering the one before it. */
typedef struct {
    rs_fault fault[RS_MAX_FAULTS];
    unsigned count;
} rs_fault_chain;

/* What the delivery of an event pushed. In legacy mode at the same CPL, `ss` and `rsp` are worked out. */
typedef struct {
    uint64_t rip, rflags, rsp;
    uint16_t cs, ss;
    bool has_error;
    uint32_t error;
} rs_frame;

#define RS_MAX_INSTRUCTION 15

/* The CPL is kept in SS's DPL, as KVM keeps it. */
unsigned rs_cpl(const rs_cpu *cpu);
rs_mode rs_mode_of(const rs_cpu *cpu);
/* 16, 32 or 64: how the code at CS:RIP decodes. */
unsigned rs_code_bits(const rs_cpu *cpu);

/* Names are static strings: "intel", "compat", "rax", "cs". */
const char *rs_vendor_name(rs_vendor vendor);
const char *rs_mode_name(rs_mode mode);
const char *rs_gpr_name(unsigned gpr);
const char *rs_segment_name(unsigned segment);
/* "#GP", or NULL for a vector that is no exception. */
const char *rs_vector_name(unsigned vector);

/* Accepts "intel", "amd", "host" and the CPUID strings, in any case. */
bool rs_vendor_from_name(const char *name, rs_vendor *vendor);

/* A line of text, returned by value. */
typedef struct {
    char text[160];
} rs_text;

/* "#UD", "#GP(0x40a)" or "vector 0x80". */
rs_text rs_fault_name(const rs_fault *fault);
/* The error code in words, such as "IDT vector 0x81". Empty when it says nothing. */
rs_text rs_fault_detail(const rs_fault *fault);

/* Writes one instruction in Intel syntax and returns its length, or writes "(bad)" and returns 0. */
size_t rs_disassemble(const uint8_t *bytes, size_t size, unsigned bits, uint64_t address, rs_text *out);

#ifdef __cplusplus
}
#endif

#endif
