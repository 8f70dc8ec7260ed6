/* The guest's own debug registers (SDM volume 3, chapter 18). */
#include "arch/ops.h"

enum {
    ON_EXECUTE,
    ON_WRITE,
    ON_PORT,
    ON_ACCESS,
};

static bool enabled(uint64_t dr7, unsigned slot)
{
    return dr7 >> 2 * slot & 3;
}

static unsigned condition(uint64_t dr7, unsigned slot)
{
    return dr7 >> (16 + 4 * slot) & 3;
}

bool x86_mov_dr(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    rs_cpu *cpu = &m->cpu;
    rs_debug_registers *debug = &cpu->debug;
    unsigned number = insn->reg, size = x86_is_64(cpu) ? 8 : 4;
    if (number > 7 || ((number == 4 || number == 5) && (cpu->cr4 & X86_CR4_DE)))
        return x86_fault(m, X86_UD, 0, "There is no such debug register.");
    if (!x86_require_cpl0(m))
        return false;
    if (debug->dr7 & X86_DR7_GD)
        return x86_fault(m, X86_DB, 0, NULL);

    uint64_t *target = number < 4 ? &debug->address[number] : number % 2 ? &debug->dr7 : &debug->dr6;
    if (insn->op == X86_OP_MOV_FROM_DR) {
        x86_set_gpr(cpu, insn->rm, *target, size);
        return true;
    }
    uint64_t value = x86_truncate(cpu->gpr[insn->rm], size);
    if (number >= 4 && value > UINT32_MAX)
        return x86_fault(m, X86_GP, 0, "The upper halves of DR6 and DR7 must be zero.");
    if (number >= 4)
        value = number % 2 ? (value & 0xffff23ff) | X86_DR7_FIXED : (value & 0xe00f) | X86_DR6_FIXED;
    *target = value;
    return true;
}

unsigned x86_code_breakpoints(const rs_cpu *cpu)
{
    const rs_debug_registers *debug = &cpu->debug;
    unsigned hits = 0;
    if (!(debug->dr7 & X86_DR7_ENABLES) || (cpu->rflags & X86_FLAG_RF))
        return 0;
    for (unsigned slot = 0; slot < 4; slot++)
        if (enabled(debug->dr7, slot) && condition(debug->dr7, slot) == ON_EXECUTE &&
            debug->address[slot] == x86_code_address(cpu, cpu->rip))
            hits |= 1U << slot;
    return hits;
}

static unsigned watching(const rs_debug_registers *debug, unsigned conditions, uint64_t start, unsigned size)
{
    static const uint8_t lengths[] = {1, 2, 8, 4};
    unsigned hits = 0;
    for (unsigned slot = 0; slot < 4; slot++) {
        uint64_t length = lengths[debug->dr7 >> (18 + 4 * slot) & 3],
                 first = debug->address[slot] & ~(length - 1);
        bool overlaps = first - start < size || start - first < length;
        if (enabled(debug->dr7, slot) && (conditions >> condition(debug->dr7, slot) & 1) && overlaps)
            hits |= 1U << slot;
    }
    return hits;
}

static unsigned port_breakpoints(const rs_cpu *cpu, const x86_insn *insn)
{
    size_t at = 0;
    while (x86_is_prefix(insn->bytes[at], x86_is_64(cpu)))
        at++;
    uint8_t opcode = insn->bytes[at];
    uint16_t port = (opcode & 0xfc) == 0xe4 ? insn->immediate & 0xff : cpu->gpr[RS_RDX];
    return watching(&cpu->debug, 1U << ON_PORT, port, !(opcode & 1) ? 1 : insn->operand_size == 2 ? 2 : 4);
}

unsigned x86_data_breakpoints(x86 *m, const x86_insn *insn)
{
    const rs_cpu *cpu = &m->cpu;
    if (!(cpu->debug.dr7 & X86_DR7_ENABLES))
        return 0;
    unsigned hits = insn->is_io && (cpu->cr4 & X86_CR4_DE) ? port_breakpoints(cpu, insn) : 0;
    for (unsigned i = 0; i < insn->memory_count; i++) {
        const x86_operand *operand = &insn->memory[i];
        uint64_t linear = 0;
        x86_segment_address(m, operand->segment, x86_operand_offset(cpu, operand), operand->size, false,
                            &linear);
        hits |= watching(&cpu->debug, 1U << ON_ACCESS | (operand->writes ? 1U << ON_WRITE : 0), linear,
                         operand->size);
    }
    return hits;
}

x86_outcome x86_deliver_debug(x86 *m, uint64_t causes)
{
    rs_debug_registers *debug = &m->cpu.debug;
    debug->dr6 = (debug->dr6 & ~(uint64_t)X86_DR6_HITS) | causes;
    debug->dr7 &= ~(uint64_t)X86_DR7_GD;
    const char *reason = causes & X86_DR6_BS   ? "TF traps after each instruction."
                         : causes & X86_DR6_BD ? "DR7.GD guards the debug registers."
                                               : "A breakpoint in the debug registers was met.";
    return x86_deliver(m, (rs_fault){.vector = X86_DB, .reason = reason}, X86_TRAP);
}
