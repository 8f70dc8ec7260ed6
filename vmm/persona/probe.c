/* Finds out what kind of host this is by running a few instructions on it. */
#include "persona/flight.h"

/* Runs the shelter's code until it stops for the debugger or reaches its OUT. */
static bool stops_for_debug(persona *p, const rs_cpu *real, const vcpu_debug *debug)
{
    vcpu_exit exit = {.interrupted = true};
    vcpu_put(p->vm, real);
    vcpu_set_debug(p->vm, debug);
    while (exit.interrupted)
        if (!vcpu_run(p->vm, VCPU_RUN, &exit))
            return false;
    if (exit.reason == RS_EXIT_DEBUG)
        return true;
    if (exit.reason != RS_EXIT_IO) {
        p->vm->broken = true;
        return rs_fail(&p->vm->error, "KVM cannot run protected-mode code on this machine (exit: %s)",
                       rs_exit_name(exit.reason));
    }
    vcpu_run(p->vm, VCPU_DRAIN, &exit);
    return false;
}

static rs_cpu sheltered_state(persona *p, bool long_mode, unsigned offset)
{
    rs_cpu real = {.cr0 = X86_CR0_PE | X86_CR0_ET | X86_CR0_NE};
    if (long_mode) {
        real.cr0 |= X86_CR0_PG;
        real.cr3 = RS_DEVICE_HOLE; /* an empty address space */
        real.cr4 = X86_CR4_PAE;
        real.efer = X86_EFER_SCE | X86_EFER_LME | X86_EFER_LMA;
    }
    p->model.cpu = real;
    shelter_enter(&p->shelter, &p->model, &real);
    shelter_run_own_code(&p->shelter, offset, &real);
    return real;
}

/* No vendor traps after a SYSCALL that clears TF. A processor that does is an emulator with ways of its own.
 */
static bool traps_after_syscall(persona *p)
{
    rs_cpu real = sheltered_state(p, true, SHELTER_SYSCALL);
    real.rflags |= X86_FLAG_TF;
    real.msr.fmask = X86_FLAG_TF;
    real.msr.star = (uint64_t)real.segment[RS_CS].selector << 32;
    real.msr.lstar = real.rip - SHELTER_SYSCALL + SHELTER_POLL;
    return stops_for_debug(p, &real, &(vcpu_debug){.owned = true});
}

bool probe_host(persona *p)
{
    rs_counters counters;
    rs_cpu real = sheltered_state(p, false, SHELTER_POLL);
    p->host.silicon = x86_vendor_of(RS_VENDOR_HOST);
    p->host.umip = cpuid_leaf(&p->cpuid, 7, 0).ecx & CPUID_7_ECX_UMIP;
    p->host.breakpoints = stops_for_debug(p, &real, &(vcpu_debug){.breakpoint = {real.rip + 1}, .count = 1});
    if (!vm_read_counters(p->vm, &counters))
        return false;
    /* Without breakpoints the probe went on to its OUT, which any host may emulate. */
    p->host.emulates_ring0 = rs_counter(&counters, "insn_emulation") > !p->host.breakpoints;
    p->vm->caches_idle_tss = !p->host.emulates_ring0 && p->host.silicon->id == RS_VENDOR_AMD;
    p->host.departs = !p->raw && host_matches(p) && traps_after_syscall(p);
    return !p->vm->broken;
}
