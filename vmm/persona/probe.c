/* Finds out what kind of host this is by running three instructions on it. */
#include "persona/flight.h"

bool probe_host(persona *p)
{
    x86 *m = &p->model;
    rs_counters counters;
    vcpu_exit exit;
    m->cpu = (rs_cpu){.cr0 = X86_CR0_PE | X86_CR0_ET | X86_CR0_NE};
    rs_cpu real = m->cpu;
    shelter_enter(&p->shelter, m, &real);
    shelter_run_own_code(&p->shelter, SHELTER_POLL, &real);
    vcpu_put(p->vm, &real);
    vcpu_set_debug(p->vm, &(vcpu_debug){.breakpoint = {real.rip + 1}, .count = 1});
    do {
        if (!vcpu_run(p->vm, VCPU_RUN, &exit))
            return false;
    } while (exit.interrupted);
    if (exit.reason != RS_EXIT_DEBUG && exit.reason != RS_EXIT_IO) {
        p->vm->broken = true;
        return rs_fail(&p->vm->error, "KVM cannot run protected-mode code on this machine (exit: %s)",
                       rs_exit_name(exit.reason));
    }

    p->host.silicon = x86_vendor_of(RS_VENDOR_HOST);
    p->host.breakpoints = exit.reason == RS_EXIT_DEBUG;
    p->host.umip = cpuid_leaf(&p->cpuid, 7, 0).ecx & CPUID_7_ECX_UMIP;
    if ((exit.reason == RS_EXIT_IO && !vcpu_run(p->vm, VCPU_DRAIN, &exit)) ||
        !vm_read_counters(p->vm, &counters))
        return false;
    /* Without breakpoints the probe went on to its OUT, which any host may emulate. */
    p->host.emulates_ring0 = rs_counter(&counters, "insn_emulation") > !p->host.breakpoints;
    return true;
}
