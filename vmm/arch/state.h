/* The processor that the model acts on, and the small questions that every part of it asks. */
#ifndef ARCH_STATE_H
#define ARCH_STATE_H

#include "arch/vendor.h"

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

#define X86_PAGE_MASK ((uint64_t)X86_PAGE_SIZE - 1)

/* Physical memory. `map` returns NULL where there is no RAM; a range never crosses a page. */
typedef struct {
    uint8_t *(*map)(void *context, uint64_t address, size_t size, bool write);
    void *context;
} x86_memory;

typedef struct {
    rs_cpu cpu;
    const x86_vendor *vendor;
    x86_memory memory;
    struct x86_decode_cache *decoded; /* or NULL */
    unsigned physical_bits;
    uint64_t held_traps; /* watchpoints that a load of SS met, due after the next instruction */
    bool dry;            /* write nothing to memory */

    /* A function of the model that returns false has set one of these two. */
    rs_fault fault;
    const char *refusal; /* what the model does not cover */
} x86;

bool x86_has_error_code(unsigned vector);

/* These two return false, so that a check reads `return x86_fault(...)`. */
static inline bool x86_fault(x86 *m, uint8_t vector, uint32_t error, const char *reason)
{
    m->fault = (rs_fault){
        .vector = vector, .has_error = x86_has_error_code(vector), .error = error, .reason = reason};
    return false;
}

static inline bool x86_refuse(x86 *m, const char *what)
{
    m->refusal = what;
    return false;
}

static inline bool x86_long_mode(const rs_cpu *cpu)
{
    return cpu->efer & X86_EFER_LMA;
}

static inline bool x86_is_64(const rs_cpu *cpu)
{
    return x86_long_mode(cpu) && (cpu->segment[RS_CS].attributes & X86_SEG_L);
}

static inline unsigned x86_iopl(const rs_cpu *cpu)
{
    return (cpu->rflags & X86_FLAG_IOPL) >> 12;
}

static inline unsigned x86_dpl(unsigned attributes)
{
    return (attributes & X86_SEG_DPL) >> 5;
}

/* The personalities have 48-bit linear addresses. */
static inline bool x86_canonical(uint64_t address)
{
    return address + (UINT64_C(1) << 47) < UINT64_C(1) << 48;
}

static inline uint64_t x86_truncate(uint64_t value, unsigned bytes)
{
    return bytes >= 8 ? value : value & ((UINT64_C(1) << 8 * bytes) - 1);
}

/* The linear address of an offset in CS. */
static inline uint64_t x86_code_address(const rs_cpu *cpu, uint64_t offset)
{
    return x86_is_64(cpu) ? offset : (uint32_t)(cpu->segment[RS_CS].base + offset);
}

/* A write of 2 bytes merges; one of 4 clears the upper half. */
void x86_set_gpr(rs_cpu *cpu, unsigned gpr, uint64_t value, unsigned bytes);

/* The fixed descriptors that the fast system calls load. */
rs_segment x86_flat_code(uint16_t selector, unsigned dpl, bool is_64);
rs_segment x86_flat_data(uint16_t selector, unsigned dpl);

#endif
