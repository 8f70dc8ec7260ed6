/* A KVM virtual machine with its one vCPU. */
#ifndef KVM_VM_H
#define KVM_VM_H

#include <linux/kvm.h>
#include <ringside/ringside.h>
#include <signal.h>

#define VM_MAX_CPUID 256

typedef struct {
    uint32_t count, padding;
    struct kvm_cpuid_entry2 entry[VM_MAX_CPUID];
} vm_cpuid;

typedef struct {
    int kvm, fd, vcpu, stats;
    struct kvm_run *run;
    size_t run_size;
    bool irqchip;
    bool caches_idle_tss; /* as AMD does: KVM adds the busy bit when TR is read, but does not take it off
                             again */

    /* The first ioctl to fail sets these, and every later run fails too; so a caller need check only once. */
    bool broken;
    rs_error error;

    volatile sig_atomic_t attention; /* keeps the vCPU from entering the guest until it is cleared */

    /* What KVM is known to hold, so that nothing is set twice. */
    bool synced;   /* `run` has the current registers */
    rs_cpu known;  /* its MSRs and debug registers only */
    uint64_t xcr0; /* 0 if it may have changed */
    struct kvm_guest_debug debug;
    bool halted;

    char *stat_descriptors;
    struct kvm_stats_header stat_header;
} vm;

/* Whether or not it succeeds, vm_close must follow. */
bool vm_open(vm *vm, bool irqchip);
void vm_close(vm *vm);
bool vm_add_vcpu(vm *vm);

bool vm_supported_cpuid(vm *vm, vm_cpuid *cpuid);
/* Leaves in `cpuid` what the guest will see: a host that cannot hide a feature adds it. */
bool vm_set_cpuid(vm *vm, vm_cpuid *cpuid);
uint32_t vm_tsc_khz(vm *vm);

/* Asks for exits on these MSRs and on emulation failures, and for the other vendor's hypercall to be #UD. */
bool vm_intercept(vm *vm, const uint32_t *msrs, size_t count);
/* Sets the level of one of the 16 ISA interrupt lines. Without an irqchip it does nothing. */
void vm_set_irq(vm *vm, unsigned line, bool level);

bool vm_read_counters(vm *vm, rs_counters *counters);

/* An ioctl that must succeed, named in the error if it does not. It returns whether it did. */
#define VM_IOCTL(vm, fd, request, argument) vm_ioctl(vm, fd, request, #request, (uintptr_t)(argument), NULL)
/* The same, for one that returns a number. */
#define VM_IOCTL_VALUE(vm, fd, request, argument, value)                                                     \
    vm_ioctl(vm, fd, request, #request, (uintptr_t)(argument), value)
bool vm_ioctl(vm *vm, int fd, unsigned long request, const char *name, uintptr_t argument, int *value);
/* Marks the VM broken by a call that set errno. It returns false. */
bool vm_fail(vm *vm, const char *what);

#endif
