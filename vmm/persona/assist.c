/* Finishes ordinary instructions that the host has to emulate and cannot. */
#include "persona/flight.h"
#include "persona/proxy.h"

/* A memory operand, as far as the guest may touch it. */
typedef struct {
    uint64_t linear;
    size_t size;
    uint8_t *copy;
    rs_fault beyond; /* what touching more would raise, if its vector is not 0 */
} operand;

static bool is_offered(const persona *p, x86_feature feature)
{
    struct kvm_cpuid_entry2 leaf = cpuid_leaf(&p->cpuid, feature.leaf, feature.subleaf);
    const uint32_t outputs[] = {
        [RS_RAX] = leaf.eax, [RS_RBX] = leaf.ebx, [RS_RCX] = leaf.ecx, [RS_RDX] = leaf.edx};
    return feature.leaf == 0 || (outputs[feature.output] >> feature.bit & 1);
}

static bool copy_in(persona *p, const x86_insn *insn, const x86_ordinary *o, operand *into)
{
    enum {
        XSAVE_MINIMUM = 576,
    };
    x86 *m = &p->model;
    const x86_operand *memory = &insn->memory[0];
    bool writes = memory->writes && !o->names_line;
    unsigned access = x86_access_at(rs_cpl(&m->cpu)) | (writes ? X86_ACCESS_WRITE : 0);
    into->size = o->names_line ? 1 : o->has_open_size ? XSAVE_MINIMUM : memory->size;
    if (!x86_segment_address(m, memory->segment, x86_operand_offset(&m->cpu, memory), into->size, writes,
                             &into->linear))
        return false;
    if (o->has_open_size) {
        size_t largest = cpuid_leaf(&p->cpuid, 0xd, 0).ecx,
               room = X86_PAGE_SIZE - (into->linear & X86_PAGE_MASK);
        uint64_t physical = 0;
        bool is_cut = largest > room && !x86_translate(m, into->linear + room, access, &physical);
        into->beyond = is_cut ? m->fault : (rs_fault){0};
        into->size = is_cut ? room : largest;
    }
    into->copy = proxy_operand(p, into->linear, into->size);
    return x86_read(m, into->linear, into->copy, into->size, access) &&
           (x86_peek(m, into->linear, into->copy, into->size) == into->size ||
            x86_refuse(m, "KVM cannot emulate this instruction, and its operand is not in RAM"));
}

/*
 * A host that emulates takes a #GP at CPL 3 for its own to deal with, and says #UD when it cannot. The only
 * true #UD that is left by now is that of AVX under an XCR0 that lacks it.
 */
static bool hides_protection_fault(const x86_ordinary *o, const operand *memory)
{
    return !o->uses_avx || (memory->copy && memory->linear % memory->size != 0);
}

static bool run_by_proxy(persona *p, const x86_insn *insn, const x86_ordinary *o, bool *interrupted)
{
    x86 *m = &p->model;
    operand memory = {0};
    if (insn->has_modrm_memory && !copy_in(p, insn, o, &memory))
        return false;
    switch (proxy_run(p, o, memory.copy)) {
    case PROXY_DONE:
        return !insn->stores || o->names_line ||
               x86_write(m, memory.linear, memory.copy, memory.size, x86_access_at(rs_cpl(&m->cpu)));
    case PROXY_INTERRUPTED:
        *interrupted = true;
        return false;
    case PROXY_FAULTED:
        if (m->fault.vector == X86_UD && p->host.emulates_ring0 && hides_protection_fault(o, &memory))
            return x86_fault(m, X86_GP, 0, NULL);
        if (m->fault.vector == X86_XM && !(m->cpu.cr4 & X86_CR4_OSXMMEXCPT))
            return x86_fault(m, X86_UD, 0, "A SIMD exception is #UD without CR4.OSXMMEXCPT.");
        if (m->fault.vector != X86_PF)
            return false;
        m->fault = memory.beyond;
        return memory.beyond.vector ? false : x86_refuse(m, outcome_cannot_emulate(p));
    default:
        return x86_refuse(m, outcome_cannot_emulate(p));
    }
}

static bool carry_out(persona *p, const x86_insn *insn, bool *interrupted)
{
    x86 *m = &p->model;
    x86_ordinary o = x86_study_ordinary(insn, rs_code_bits(&m->cpu));
    if (insn->unknown || insn->invalid || insn->flow == X86_FLOW_NONE)
        return x86_fault(m, X86_UD, 0, NULL);
    if (!is_offered(p, o.feature))
        return x86_fault(m, X86_UD, 0, "CPUID does not offer this instruction here.");
    if (o.kind != X86_ORDINARY_OTHER && o.kind != X86_ORDINARY_PORTABLE)
        return x86_run_ordinary(m, insn, &o);
    if (insn->privileged && rs_cpl(&m->cpu) > 0)
        return x86_fault(m, X86_GP, 0, NULL);
    return x86_check_ordinary(m, &o) &&
           (o.kind == X86_ORDINARY_PORTABLE ? run_by_proxy(p, insn, &o, interrupted)
                                            : x86_refuse(m, outcome_cannot_emulate(p)));
}

void assist_instruction(persona *p, const x86_insn *insn)
{
    x86 *m = &p->model;
    const rs_cpu before = m->cpu;
    uint64_t traps =
        x86_data_breakpoints(m, insn) | m->held_traps | (before.rflags & X86_FLAG_TF ? X86_DR6_BS : 0);
    bool interrupted = false;
    m->refusal = NULL;
    if (carry_out(p, insn, &interrupted)) {
        m->cpu.rip = insn->next;
        m->cpu.rflags &= ~(uint64_t)X86_FLAG_RF;
        p->moved = true;
        p->progress.shadow = false;
        observe_step(p, &before, insn, RS_BY_VMM);
        if (traps)
            outcome_deliver_debug(p, traps);
        return;
    }
    m->cpu = before;
    rs_fault fault = m->fault;
    if (m->refusal) {
        outcome_refuse(p, "%s", m->refusal);
    } else if (!interrupted) {
        fault.reason = fault.reason ? fault.reason : x86_explain_fault(m, insn, &fault);
        outcome_deliver(p, fault, X86_FAULT, RS_BY_VMM);
    }
}

bool assist_is_needed(const persona *p, const x86_insn *insn)
{
    const rs_cpu *cpu = &p->model.cpu;
    return !p->raw && !host_runs_natively(p, cpu) && x86_is_misemulated(insn, rs_code_bits(cpu)) &&
           is_offered(p, x86_study_ordinary(insn, rs_code_bits(cpu)).feature);
}
