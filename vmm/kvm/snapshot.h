/* Saving and restoring the state that KVM keeps beyond rs_cpu: the FPU, other MSRs and the irqchip. */
#ifndef KVM_SNAPSHOT_H
#define KVM_SNAPSHOT_H

#include "kvm/vm.h"

#define SNAPSHOT_MAX_MSRS 254 /* one ioctl takes fewer than 256 */

typedef struct {
    uint32_t count, padding;
    struct kvm_msr_entry entry[SNAPSHOT_MAX_MSRS];
} snapshot_msrs;

typedef struct {
    uint32_t xsave[sizeof(struct kvm_xsave) / sizeof(uint32_t)];
    struct kvm_xcrs xcrs;
    snapshot_msrs msrs;
    uint64_t cr8, apic_base;
    struct kvm_vcpu_events events;
    struct kvm_lapic_state lapic;
    struct kvm_irqchip chip[KVM_NR_IRQCHIPS];
    struct kvm_pit_state2 pit;
} snapshot;

/* The first snapshot of a vCPU, which also finds out what MSRs it has. Later ones start as a copy of it. */
bool snapshot_begin(vm *vm, snapshot *state);
bool snapshot_take(vm *vm, snapshot *state);
bool snapshot_restore(vm *vm, const snapshot *state);

#endif
