/*
 * A host that emulates the kernel runs 64-bit CPL 3 as a process of its own. Most instructions of interest
 * then fault, which the shelter catches. A few complete with the host's flags, selectors or controls: this
 * looks for them.
 */
#include "persona/flight.h"

#define MAX_SURVEYED 128

typedef enum {
    GOES_ON,
    COMES_BACK, /* to the VMM */
    GOES_WRONG,
} native_fate;

static native_fate fate_of(const persona *p, const x86_insn *insn)
{
    const rs_cpu *cpu = &p->model.cpu;
    switch (insn->op) {
    case X86_OP_OTHER:
        return assist_is_needed(p, insn) ? GOES_WRONG : GOES_ON;
    case X86_OP_RET:
        return GOES_ON;
    case X86_OP_POPF:
        return x86_iopl(cpu) == 3 || (cpu->rflags & X86_FLAG_NT) || p->options.pace != RS_PACE_FAST
                   ? GOES_WRONG
                   : GOES_ON;
    case X86_OP_PUSHF:
        return (cpu->rflags & (X86_FLAG_IF | X86_FLAG_IOPL | X86_FLAG_NT)) == X86_FLAG_IF ? GOES_ON
                                                                                          : GOES_WRONG;
    case X86_OP_SYSCALL: /* it has overwritten RCX and R11 by the time it is caught */
        return cpu->efer & X86_EFER_SCE ? COMES_BACK : GOES_WRONG;
    case X86_OP_INT3: /* these are caught as traps, from where no prefix can be seen */
    case X86_OP_ICEBP:
        return insn->length == 1 ? COMES_BACK : GOES_WRONG;
    case X86_OP_INT:
        return insn->length == 2 ? COMES_BACK : GOES_WRONG;
    case X86_OP_SGDT:
    case X86_OP_SIDT:
    case X86_OP_SLDT:
    case X86_OP_STR:
    case X86_OP_SMSW:
        return p->host.umip ? COMES_BACK : GOES_WRONG;
    case X86_OP_VMCALL:
    case X86_OP_VMMCALL:
        return host_site_kinds(p) ? GOES_WRONG : COMES_BACK;
    case X86_OP_SYSENTER:
    case X86_OP_CLI:
    case X86_OP_STI:
        return COMES_BACK;
    default:
        return insn->privileged || insn->invalid ? COMES_BACK : GOES_WRONG;
    }
}

static void add(uint64_t *list, size_t *count, uint64_t rip)
{
    for (size_t i = *count; i-- > 0;)
        if (list[i] == rip)
            return;
    list[(*count)++] = rip;
}

bool survey_allows_roaming(persona *p)
{
    x86 m = p->model;
    uint64_t list[MAX_SURVEYED + 2] = {m.cpu.rip};
    size_t count = 1, done = 0;
    bool open = false; /* it may reach code that was not looked at */
    m.dry = true;
    for (; done < count && count <= MAX_SURVEYED; done++) {
        x86_insn insn;
        if (!x86_fetch(&m, list[done], &insn))
            continue;
        native_fate fate = fate_of(p, &insn);
        if (fate == GOES_WRONG)
            return false;
        if (fate == COMES_BACK)
            continue;
        open |= insn.flow == X86_FLOW_UNKNOWN || insn.stores;
        if (insn.flow == X86_FLOW_NEXT || insn.flow == X86_FLOW_BRANCH || insn.flow == X86_FLOW_CALL)
            add(list, &count, insn.next);
        if (insn.flow == X86_FLOW_BRANCH || insn.flow == X86_FLOW_JUMP || insn.flow == X86_FLOW_CALL)
            add(list, &count, insn.target);
    }
    if (!open && done == count)
        return true;

    /* POPF, the x87 and RDTSC could be anywhere. A hypercall is rare enough to be scanned for. */
    bool traps_common_code = (m.cpu.cr0 & (X86_CR0_TS | X86_CR0_EM)) || (m.cpu.cr4 & X86_CR4_TSD);
    unsigned kinds = host_site_kinds(p);
    if (kinds && !p->sites.scanned)
        sites_refresh(&p->sites, p->ram);
    if (traps_common_code || x86_iopl(&m.cpu) == 3 || (m.cpu.rflags & X86_FLAG_NT) || (p->sites.seen & kinds))
        return false;
    p->relied |= kinds;
    return true;
}
