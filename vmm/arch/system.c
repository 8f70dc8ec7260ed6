/* The instructions that load or store the descriptor-table and control registers, and HLT. */
#include "arch/ops.h"

#include <string.h>

static bool check_umip(x86 *m)
{
    return !(m->cpu.cr4 & X86_CR4_UMIP) || rs_cpl(&m->cpu) == 0 ||
           x86_fault(m, X86_GP, 0, "Under CR4.UMIP this instruction needs CPL 0.");
}

static unsigned base_size(const rs_cpu *cpu)
{
    return x86_is_64(cpu) ? 8 : 4;
}

static bool table_operand(x86 *m, const x86_insn *insn, bool write, uint64_t *linear)
{
    const x86_operand *operand = &insn->memory[0];
    return x86_segment_address(m, operand->segment, x86_operand_offset(&m->cpu, operand),
                               2 + base_size(&m->cpu), write, linear);
}

bool x86_load_table(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    rs_cpu *cpu = &m->cpu;
    uint64_t linear = 0;
    uint8_t image[10];
    if (!x86_require_cpl0(m) || !table_operand(m, insn, false, &linear) ||
        !x86_read(m, linear, image, 2 + base_size(cpu), 0))
        return false;
    rs_table table = {0};
    memcpy(&table.limit, image, 2);
    memcpy(&table.base, image + 2, !x86_is_64(cpu) && insn->operand_size == 2 ? 3 : base_size(cpu));
    if (!x86_canonical(table.base))
        return x86_fault(m, X86_GP, 0, "The base of the table is not canonical.");
    *(insn->op == X86_OP_LGDT ? &cpu->gdtr : &cpu->idtr) = table;
    return true;
}

bool x86_store_table(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    const rs_cpu *cpu = &m->cpu;
    const rs_table *table = insn->op == X86_OP_SGDT ? &cpu->gdtr : &cpu->idtr;
    uint64_t linear = 0;
    uint8_t image[10];
    memcpy(image, &table->limit, 2);
    memcpy(image + 2, &table->base, 8);
    return check_umip(m) && table_operand(m, insn, true, &linear) &&
           x86_write(m, linear, image, 2 + base_size(cpu), x86_access_at(rs_cpl(cpu)));
}

bool x86_load_system_segment(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    rs_cpu *cpu = &m->cpu;
    bool is_task = insn->op == X86_OP_LTR;
    uint16_t selector = 0;
    if (!x86_require_cpl0(m) || !x86_read_word_operand(m, insn, &selector))
        return false;
    if (x86_is_null(selector)) {
        cpu->ldtr = (rs_segment){.selector = selector};
        return !is_task || x86_fault(m, X86_GP, 0, "The task register cannot be null.");
    }

    uint32_t error = x86_selector_error(selector);
    x86_descriptor descriptor;
    if (selector & X86_ERROR_LDT)
        return x86_fault(m, X86_GP, error, "This descriptor must be in the GDT.");
    if (!x86_read_descriptor(m, selector, X86_GP, &descriptor))
        return false;
    unsigned type = descriptor.attributes & X86_SEG_TYPE;
    if (is_task ? type != X86_TYPE_TSS && (type != X86_TYPE_TSS16 || x86_long_mode(cpu))
                : type != X86_TYPE_LDT)
        return x86_fault(m, X86_GP, error,
                         is_task ? "The selector names no available TSS." : "The selector names no LDT.");
    if (!(descriptor.attributes & X86_SEG_P))
        return x86_fault(m, X86_NP, error, "The segment is not present.");
    if (!x86_read_descriptor_high(m, &descriptor))
        return false;
    if (!x86_canonical(x86_descriptor_segment(&descriptor).base))
        return x86_fault(m, X86_GP, error, "The base of the segment is not canonical.");
    return x86_mark_descriptor(m, &descriptor, is_task ? X86_TYPE_BUSY : 0, is_task ? &cpu->tr : &cpu->ldtr);
}

bool x86_store_system_word(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    const rs_cpu *cpu = &m->cpu;
    uint64_t value = insn->op == X86_OP_SMSW  ? cpu->cr0
                     : insn->op == X86_OP_STR ? cpu->tr.selector
                                              : cpu->ldtr.selector;
    return check_umip(m) && x86_write_word_operand(m, insn, value);
}

bool x86_mov_from_cr(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)outcome;
    rs_cpu *cpu = &m->cpu;
    const uint64_t registers[] = {[0] = cpu->cr0, [2] = cpu->cr2, [3] = cpu->cr3, [4] = cpu->cr4};
    if (insn->reg == 1 || insn->reg >= COUNT_OF(registers))
        return x86_fault(m, X86_UD, 0, "There is no such control register.");
    if (!x86_require_cpl0(m))
        return false;
    x86_set_gpr(cpu, insn->rm, registers[insn->reg], base_size(cpu));
    return true;
}

bool x86_starts_legacy_paging(const rs_cpu *cpu, const x86_insn *insn)
{
    const uint32_t needed = X86_CR0_PG | X86_CR0_PE, not_write_through = 1U << 29, cache_disabled = 1U << 30;
    uint32_t value = cpu->gpr[insn->rm];
    return insn->writes_cr && insn->reg == 0 && rs_cpl(cpu) == 0 && !(cpu->efer & X86_EFER_LME) &&
           (value & needed) == needed && (value & (not_write_through | cache_disabled)) != not_write_through;
}

bool x86_halt(x86 *m, const x86_insn *insn, x86_outcome *outcome)
{
    (void)insn;
    outcome->halts = true;
    return x86_require_cpl0(m);
}
