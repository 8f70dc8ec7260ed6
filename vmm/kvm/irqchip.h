/* KVM's own interrupt controllers and timer, set from outside the guest. */
#ifndef KVM_IRQCHIP_H
#define KVM_IRQCHIP_H

#include "kvm/vm.h"

/* Leaves the PICs at vectors 8 and 0x70 and the PIT ticking at 18.2 Hz, as kernels find them on a PC. */
void irqchip_program_as_bios(vm *vm);

#endif
