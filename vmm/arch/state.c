/* Questions about processor state, and the smallest changes to it. */
#include "arch/state.h"

unsigned rs_cpl(const rs_cpu *cpu)
{
    return x86_dpl(cpu->segment[RS_SS].attributes);
}

rs_mode rs_mode_of(const rs_cpu *cpu)
{
    if (x86_long_mode(cpu))
        return x86_is_64(cpu) ? RS_MODE_64 : RS_MODE_COMPAT;
    if (!(cpu->cr0 & X86_CR0_PE))
        return RS_MODE_REAL;
    return cpu->rflags & X86_FLAG_VM ? RS_MODE_V86 : RS_MODE_LEGACY;
}

unsigned rs_code_bits(const rs_cpu *cpu)
{
    if (x86_is_64(cpu))
        return 64;
    return cpu->segment[RS_CS].attributes & X86_SEG_DB ? 32 : 16;
}

bool x86_has_error_code(unsigned vector)
{
    return vector == X86_DF || (vector >= X86_TS && vector <= X86_PF) || vector == X86_AC;
}

void x86_set_gpr(rs_cpu *cpu, unsigned gpr, uint64_t value, unsigned bytes)
{
    uint64_t kept = bytes == 2 ? cpu->gpr[gpr] & ~UINT64_C(0xffff) : 0;
    cpu->gpr[gpr] = kept | x86_truncate(value, bytes);
}

static rs_segment flat(uint16_t selector, unsigned dpl, unsigned kind)
{
    unsigned common = X86_SEG_G | X86_SEG_P | X86_SEG_S | X86_SEG_ACCESSED;
    return (rs_segment){.limit = UINT32_MAX, .selector = selector, .attributes = common | dpl << 5 | kind};
}

rs_segment x86_flat_code(uint16_t selector, unsigned dpl, bool is_64)
{
    return flat(selector, dpl, X86_SEG_CODE | X86_SEG_READABLE | (is_64 ? X86_SEG_L : X86_SEG_DB));
}

rs_segment x86_flat_data(uint16_t selector, unsigned dpl)
{
    return flat(selector, dpl, X86_SEG_WRITABLE | X86_SEG_DB);
}
