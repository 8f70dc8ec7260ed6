/* Snapshots of a vCPU that has no instruction half done. */
#include "kvm/snapshot.h"

#include "kvm/vcpu.h"

#include <string.h>

enum {
    MSR_TSC = 0x10,
    MSR_TSC_DEADLINE = 0x6e0,
    MAX_LISTED = 1024,
};

/* Writable MSRs that KVM_GET_MSR_INDEX_LIST leaves out. */
static const struct {
    uint32_t first, count;
} unlisted[] = {
    {0x1d9, 1},                           /* DEBUGCTL */
    {0x200, 16},                          /* variable MTRRs */
    {0x250, 1},                           /* fixed MTRRs */
    {0x258, 2},   {0x268, 8}, {0x2ff, 1}, /* and their default type */
    {0x400, 128},                         /* machine-check banks */
};

/* Time goes on, rs_cpu has the entry MSRs, and the guest is offered nothing paravirtual or nested. */
static bool is_kept_elsewhere(uint32_t number)
{
    return number == MSR_TSC || (number >= X86_MSR_SYSENTER_CS && number <= X86_MSR_SYSENTER_EIP) ||
           (number >= X86_MSR_EFER && number <= X86_MSR_KERNEL_GS_BASE) || number == 0x11 || number == 0x12 ||
           (number >= 0x480 && number <= 0x493) || number >> 28 == 4;
}

static void add_msr(snapshot_msrs *msrs, uint32_t number)
{
    if (!is_kept_elsewhere(number) && msrs->count < SNAPSHOT_MAX_MSRS)
        msrs->entry[msrs->count++] = (struct kvm_msr_entry){.index = number};
}

bool snapshot_begin(vm *vm, snapshot *state)
{
    struct {
        uint32_t count, number[MAX_LISTED];
    } list = {.count = MAX_LISTED};
    snapshot_msrs *msrs = &state->msrs;
    msrs->count = 0;
    if (!VM_IOCTL(vm, vm->kvm, KVM_GET_MSR_INDEX_LIST, &list))
        return false;
    for (size_t i = 0; i < list.count; i++)
        add_msr(msrs, list.number[i]);
    for (size_t i = 0; i < sizeof unlisted / sizeof *unlisted; i++)
        for (uint32_t n = 0; n < unlisted[i].count; n++)
            add_msr(msrs, unlisted[i].first + n);

    /* KVM stops at the first MSR that this vCPU lacks. */
    for (int done = 0;
         VM_IOCTL_VALUE(vm, vm->vcpu, KVM_GET_MSRS, msrs, &done) && (uint32_t)done < msrs->count;) {
        msrs->count--;
        memmove(&msrs->entry[done], &msrs->entry[done + 1], (msrs->count - done) * sizeof *msrs->entry);
    }
    return snapshot_take(vm, state);
}

bool snapshot_take(vm *vm, snapshot *state)
{
    struct kvm_sregs sregs = {0};
    VM_IOCTL(vm, vm->vcpu, KVM_GET_XSAVE, state->xsave);
    VM_IOCTL(vm, vm->vcpu, KVM_GET_XCRS, &state->xcrs);
    VM_IOCTL(vm, vm->vcpu, KVM_GET_MSRS, &state->msrs);
    VM_IOCTL(vm, vm->vcpu, KVM_GET_VCPU_EVENTS, &state->events);
    VM_IOCTL(vm, vm->vcpu, KVM_GET_SREGS, &sregs);
    state->cr8 = sregs.cr8;
    state->apic_base = sregs.apic_base;
    if (vm->irqchip) {
        VM_IOCTL(vm, vm->vcpu, KVM_GET_LAPIC, &state->lapic);
        VM_IOCTL(vm, vm->fd, KVM_GET_PIT2, &state->pit);
        for (unsigned i = 0; i < KVM_NR_IRQCHIPS; i++) {
            state->chip[i].chip_id = i;
            VM_IOCTL(vm, vm->fd, KVM_GET_IRQCHIP, &state->chip[i]);
        }
    }
    return !vm->broken;
}

/* Only what differs is written: many MSRs are read-only, and others do work when set. */
static void restore_msrs(vm *vm, const snapshot_msrs *saved)
{
    snapshot_msrs now = *saved;
    if (!VM_IOCTL(vm, vm->vcpu, KVM_GET_MSRS, &now))
        return;
    for (size_t i = 0; i < saved->count; i++) {
        struct {
            uint32_t count, padding;
            struct kvm_msr_entry entry;
        } one = {.count = 1, .entry = saved->entry[i]};
        bool rearms = one.entry.index == MSR_TSC_DEADLINE && one.entry.data != 0;
        if (now.entry[i].data != one.entry.data || rearms)
            VM_IOCTL(vm, vm->vcpu, KVM_SET_MSRS, &one);
    }
}

bool snapshot_restore(vm *vm, const snapshot *state)
{
    struct kvm_sregs sregs = {0};
    rs_cpu ignored;
    vm->run->kvm_dirty_regs = 0;
    vm->run->cr8 = state->cr8;
    vm->synced = false;
    vm->xcr0 = 0;
    if (VM_IOCTL(vm, vm->vcpu, KVM_GET_SREGS, &sregs) &&
        (sregs.cr8 != state->cr8 || sregs.apic_base != state->apic_base)) {
        sregs.cr8 = state->cr8;
        sregs.apic_base = state->apic_base;
        VM_IOCTL(vm, vm->vcpu, KVM_SET_SREGS, &sregs);
    }
    VM_IOCTL(vm, vm->vcpu, KVM_SET_XSAVE, state->xsave);
    if (state->xcrs.nr_xcrs > 0)
        VM_IOCTL(vm, vm->vcpu, KVM_SET_XCRS, &state->xcrs);
    if (vm->irqchip) {
        VM_IOCTL(vm, vm->fd, KVM_SET_PIT2, &state->pit);
        VM_IOCTL(vm, vm->vcpu, KVM_SET_LAPIC, &state->lapic);
        for (unsigned i = 0; i < KVM_NR_IRQCHIPS; i++)
            VM_IOCTL(vm, vm->fd, KVM_SET_IRQCHIP, &state->chip[i]);
    }
    restore_msrs(vm, &state->msrs);
    VM_IOCTL(vm, vm->vcpu, KVM_SET_VCPU_EVENTS, &state->events);

    /* The guest, or AMD's reset at a triple fault, may have changed these behind vcpu_put's back. */
    vcpu_get_msrs(vm, &ignored.msr);
    vcpu_get_debug_registers(vm, &ignored.debug);
    vcpu_get_halted(vm);
    return !vm->broken;
}
