/* Moving state in and out of the vCPU, and running it. Failures mark the VM broken. */
#ifndef KVM_VCPU_H
#define KVM_VCPU_H

#include "kvm/vm.h"

typedef struct {
    bool interrupted; /* by a signal or by `attention`, or a drain has finished; nothing else is set */
    rs_exit_reason reason;
    bool is_write;
    uint64_t address; /* port, physical address or MSR */
    unsigned size, count;
    uint8_t *data;   /* `size` times `count` bytes, to be filled in for a read */
    uint64_t detail; /* DR6, the hardware's entry failure, KVM's suberror or its exit reason */
} vcpu_exit;

typedef enum {
    VCPU_RUN,
    VCPU_RUN_QUIETLY, /* the next exit is likely not to need the registers */
    VCPU_DRAIN,       /* finish the instruction that last exited, and go no further */
} vcpu_how;

bool vcpu_run(vm *vm, vcpu_how how, vcpu_exit *exit);
/* Answers an MSR exit with a #GP, which leaves the instruction undone. */
void vcpu_deny_msr(vm *vm);

/* Everything but the MSRs and the debug registers. */
void vcpu_get(vm *vm, rs_cpu *cpu);
void vcpu_get_msrs(vm *vm, rs_entry_msrs *msrs);
void vcpu_get_debug_registers(vm *vm, rs_debug_registers *debug);
/* MSRs and debug registers are written only where they differ from what was last got or put. */
void vcpu_put(vm *vm, const rs_cpu *cpu);

/* What the VMM asks of the debug hardware. With nothing set, the guest's own debug registers work. */
typedef struct {
    uint64_t breakpoint[4]; /* linear */
    unsigned count;
    bool owned; /* #DB exits even with no breakpoint */
    bool step;  /* TF must be set too */
    bool int3_exits;
    bool blocks_interrupts;
} vcpu_debug;

void vcpu_set_debug(vm *vm, const vcpu_debug *debug);

typedef struct {
    bool has_interrupt; /* accepted but not yet delivered: an interrupt or NMI */
    uint8_t vector;
    bool has_debug_trap;
    /* KVM does not say whether a #BP or #OF is queued. This is its vector if one has been since the last
     * call, or 0. */
    uint8_t software_trap;
    bool shadow;
    bool nmi_masked;
} vcpu_events;

/* Takes what is in flight away from KVM. A fault is dropped, since its instruction will raise it again. */
vcpu_events vcpu_take_events(vm *vm);
void vcpu_unmask_nmi(vm *vm);

/* Whether the vCPU waits in HLT, which it does only with an irqchip. */
bool vcpu_get_halted(vm *vm);
void vcpu_set_halted(vm *vm, bool halted);

uint64_t vcpu_get_xcr0(vm *vm);
/* False for a value that the guest could not set either. */
bool vcpu_set_xcr0(vm *vm, uint64_t value);
bool vcpu_get_fpu(vm *vm, uint8_t area[RS_FPU_SIZE]);
bool vcpu_set_fpu(vm *vm, const uint8_t area[RS_FPU_SIZE]);

#endif
