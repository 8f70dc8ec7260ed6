/* KVM_RUN, and what makes it stop or wait: debugging, events and HLT. */
#include "kvm/vcpu.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>

enum {
    BOTH_SETS = KVM_SYNC_X86_REGS | KVM_SYNC_X86_SREGS
};

static void describe_exit(struct kvm_run *run, vcpu_exit *exit)
{
    switch (run->exit_reason) {
    case KVM_EXIT_IO:
        *exit = (vcpu_exit){.reason = RS_EXIT_IO,
                            .is_write = run->io.direction == KVM_EXIT_IO_OUT,
                            .address = run->io.port,
                            .size = run->io.size,
                            .count = run->io.count,
                            .data = (uint8_t *)run + run->io.data_offset};
        break;
    case KVM_EXIT_MMIO:
        *exit = (vcpu_exit){.reason = RS_EXIT_MMIO,
                            .is_write = run->mmio.is_write,
                            .address = run->mmio.phys_addr,
                            .size = run->mmio.len,
                            .count = 1,
                            .data = run->mmio.data};
        break;
    case KVM_EXIT_X86_RDMSR:
    case KVM_EXIT_X86_WRMSR:
        *exit = (vcpu_exit){.reason = RS_EXIT_MSR,
                            .is_write = run->exit_reason == KVM_EXIT_X86_WRMSR,
                            .address = run->msr.index,
                            .detail = run->msr.data};
        break;
    case KVM_EXIT_HLT:
        *exit = (vcpu_exit){.reason = RS_EXIT_HLT};
        break;
    case KVM_EXIT_DEBUG:
        *exit = (vcpu_exit){.reason = RS_EXIT_DEBUG, .detail = run->debug.arch.dr6};
        break;
    case KVM_EXIT_SHUTDOWN:
        *exit = (vcpu_exit){.reason = RS_EXIT_SHUTDOWN};
        break;
    case KVM_EXIT_FAIL_ENTRY:
        *exit = (vcpu_exit){.reason = RS_EXIT_FAILED_ENTRY,
                            .detail = run->fail_entry.hardware_entry_failure_reason};
        break;
    case KVM_EXIT_INTERNAL_ERROR:
        *exit = (vcpu_exit){.reason = run->internal.suberror == KVM_INTERNAL_ERROR_EMULATION
                                          ? RS_EXIT_EMULATION_FAILURE
                                          : RS_EXIT_OTHER,
                            .detail = KVM_EXIT_INTERNAL_ERROR | (uint64_t)run->internal.suberror << 32};
        break;
    default:
        *exit = (vcpu_exit){.reason = RS_EXIT_OTHER, .detail = run->exit_reason};
        break;
    }
}

bool vcpu_run(vm *vm, vcpu_how how, vcpu_exit *exit)
{
    volatile struct kvm_run *run = vm->run;
    if (vm->broken)
        return false;
    vm->xcr0 = 0;
    vm->synced = how != VCPU_RUN_QUIETLY;
    run->kvm_valid_regs = vm->synced ? BOTH_SETS : 0;
    /* In this order: a signal handler sets `attention` and then `immediate_exit`. */
    run->immediate_exit = how == VCPU_DRAIN;
    if (vm->attention)
        run->immediate_exit = 1;

    if (ioctl(vm->vcpu, KVM_RUN, 0) == 0)
        describe_exit(vm->run, exit);
    else if (errno == EINTR || errno == EAGAIN)
        *exit = (vcpu_exit){.interrupted = true};
    else if (errno == EFAULT)
        *exit = (vcpu_exit){.reason = RS_EXIT_GUARD};
    else if (errno == EINVAL && run->kvm_dirty_regs)
        *exit = (vcpu_exit){.reason = RS_EXIT_FAILED_ENTRY};
    else
        return vm_fail(vm, "KVM_RUN");
    return true;
}

void vcpu_deny_msr(vm *vm)
{
    vm->run->msr.error = 1;
}

void vcpu_set_debug(vm *vm, const vcpu_debug *debug)
{
    struct kvm_guest_debug request = {0};
    request.control = (debug->owned || debug->count > 0 ? KVM_GUESTDBG_USE_HW_BP : 0) |
                      (debug->step ? KVM_GUESTDBG_SINGLESTEP : 0) |
                      (debug->int3_exits ? KVM_GUESTDBG_USE_SW_BP : 0) |
                      (debug->blocks_interrupts ? KVM_GUESTDBG_BLOCKIRQ : 0);
    if (request.control) {
        request.control |= KVM_GUESTDBG_ENABLE;
        request.arch.debugreg[7] = X86_DR7_FIXED;
    }
    for (unsigned i = 0; i < debug->count; i++) {
        request.arch.debugreg[i] = debug->breakpoint[i];
        request.arch.debugreg[7] |= 2U << 2 * i;
    }
    if (request.control != vm->debug.control ||
        memcmp(&request.arch, &vm->debug.arch, sizeof request.arch) != 0)
        VM_IOCTL(vm, vm->vcpu, KVM_SET_GUEST_DEBUG, &request);
    vm->debug = request;
}

vcpu_events vcpu_take_events(vm *vm)
{
    struct kvm_vcpu_events got = {0};
    VM_IOCTL(vm, vm->vcpu, KVM_GET_VCPU_EVENTS, &got);
    vcpu_events events = {
        .has_interrupt = got.interrupt.injected || got.nmi.injected,
        .vector = got.nmi.injected ? X86_NMI : got.interrupt.nr,
        .has_debug_trap = (got.exception.injected || got.exception.pending) && got.exception.nr == X86_DB,
        .software_trap = got.exception.nr == X86_BP || got.exception.nr == X86_OF ? got.exception.nr : 0,
        .shadow = got.interrupt.shadow,
        .nmi_masked = got.nmi.masked || got.nmi.injected,
    };
    /* Always written, since KVM does not report a software interrupt that is half delivered. */
    struct kvm_vcpu_events none = {.nmi.masked = events.nmi_masked, .flags = KVM_VCPUEVENT_VALID_SHADOW};
    VM_IOCTL(vm, vm->vcpu, KVM_SET_VCPU_EVENTS, &none);
    return events;
}

void vcpu_unmask_nmi(vm *vm)
{
    struct kvm_vcpu_events none = {0};
    VM_IOCTL(vm, vm->vcpu, KVM_SET_VCPU_EVENTS, &none);
}

bool vcpu_get_halted(vm *vm)
{
    struct kvm_mp_state state = {0};
    vm->halted = vm->irqchip && VM_IOCTL(vm, vm->vcpu, KVM_GET_MP_STATE, &state) &&
                 state.mp_state != KVM_MP_STATE_RUNNABLE;
    return vm->halted;
}

void vcpu_set_halted(vm *vm, bool halted)
{
    struct kvm_mp_state state = {halted ? KVM_MP_STATE_HALTED : KVM_MP_STATE_RUNNABLE};
    if (halted != vm->halted)
        VM_IOCTL(vm, vm->vcpu, KVM_SET_MP_STATE, &state);
    vm->halted = halted;
}
