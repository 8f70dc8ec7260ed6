/* Finishes ordinary instructions that the host cannot run, or would run wrongly. */
#include "persona/flight.h"
#include "persona/proxy.h"

#include <string.h>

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

static uint64_t xcr0_for(const persona *p, const x86_ordinary *o)
{
    return o->needs_osxsave ? vcpu_get_xcr0(p->vm) : 0;
}

/* The proxy may run under the host's XCR0, which enables more than the guest's. */
static proxy_outcome run_under_guests_xcr0(persona *p, const x86_insn *insn, const x86_ordinary *o,
                                           const uint8_t *copy)
{
    uint64_t *gpr = p->model.cpu.gpr, xcr0 = xcr0_for(p, o), rax = gpr[RS_RAX], rdx = gpr[RS_RDX],
             restored = 0;
    if (o->has_open_size && copy && !insn->stores)
        memcpy(&restored, copy + RS_FPU_SIZE, sizeof restored); /* XSTATE_BV */
    if (restored & ~xcr0) {
        x86_fault(&p->model, X86_GP, 0, "The XSAVE header names state that XCR0 does not enable.");
        return PROXY_FAULTED;
    }
    if (o->has_open_size) {
        gpr[RS_RAX] &= xcr0;
        gpr[RS_RDX] &= xcr0 >> 32;
    }
    proxy_outcome outcome = proxy_run(p, o, copy);
    if (o->has_open_size) {
        gpr[RS_RAX] = rax;
        gpr[RS_RDX] = rdx;
    } else if (o->reads_xcr0) {
        gpr[RS_RAX] &= xcr0;
        gpr[RS_RDX] &= xcr0 >> 32;
    }
    return outcome;
}

static bool run_by_proxy(persona *p, const x86_insn *insn, const x86_ordinary *o, bool *interrupted)
{
    x86 *m = &p->model;
    operand memory = {0};
    if (insn->has_modrm_memory && !copy_in(p, insn, o, &memory))
        return false;
    switch (run_under_guests_xcr0(p, insn, o, memory.copy)) {
    case PROXY_DONE:
        return !insn->stores || o->names_line ||
               x86_write(m, memory.linear, memory.copy, memory.size, x86_access_at(rs_cpl(&m->cpu)));
    case PROXY_INTERRUPTED:
        *interrupted = true;
        return false;
    case PROXY_FAULTED:
        /* Such a host takes a #GP at CPL 3 for its own, and says #UD. No true #UD is left by now. */
        if (m->fault.vector == X86_UD && p->host.emulates_ring0)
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

static bool write_xcr0(persona *p)
{
    const uint64_t *gpr = p->model.cpu.gpr;
    return ((uint32_t)gpr[RS_RCX] == 0 && vcpu_set_xcr0(p->vm, gpr[RS_RDX] << 32 | (uint32_t)gpr[RS_RAX])) ||
           x86_fault(&p->model, X86_GP, 0,
                     "XSETBV takes register 0, and a valid set of the state that CPUID offers.");
}

static bool carry_out(persona *p, const x86_insn *insn, bool *interrupted)
{
    x86 *m = &p->model;
    x86_ordinary o = x86_study_ordinary(insn, rs_code_bits(&m->cpu));
    if (insn->unknown || insn->invalid || insn->flow == X86_FLOW_NONE)
        return x86_fault(m, X86_UD, 0, NULL);
    if (!is_offered(p, o.feature))
        return x86_fault(m, X86_UD, 0, "CPUID does not offer this instruction here.");
    if (!x86_check_ordinary(m, &o, xcr0_for(p, &o)))
        return false;
    if (insn->privileged && rs_cpl(&m->cpu) > 0 && o.kind != X86_ORDINARY_SET_AC &&
        o.kind != X86_ORDINARY_CLEAR_AC)
        return x86_fault(m, X86_GP, 0, NULL);
    switch (o.kind) {
    case X86_ORDINARY_OTHER:
        return x86_refuse(m, outcome_cannot_emulate(p));
    case X86_ORDINARY_PORTABLE:
        return run_by_proxy(p, insn, &o, interrupted);
    case X86_ORDINARY_WRITE_XCR0:
        return write_xcr0(p);
    default:
        return x86_run_ordinary(m, insn, &o);
    }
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
    if (p->raw || host_is_hardware(p) || !insn->is_optional || insn->op != X86_OP_OTHER)
        return false;
    unsigned bits = rs_code_bits(cpu);
    if (!host_runs_natively(p, cpu))
        return x86_is_misemulated(insn, bits) && is_offered(p, x86_study_ordinary(insn, bits).feature);
    x86_ordinary o = x86_study_ordinary(insn, bits);
    if (!p->host.emulates_ring0) /* an emulated processor may run it with no exit, and KVM then undoes it */
        return o.kind == X86_ORDINARY_WRITE_XCR0;
    /* CPL 3 runs under the host's CR0, CR4 and XCR0. */
    x86 m = p->model;
    return o.reads_xcr0 || o.has_open_size || !x86_check_ordinary(&m, &o, xcr0_for(p, &o));
}
