/* The CPUID of a personality. */
#ifndef PERSONA_CPUID_H
#define PERSONA_CPUID_H

#include "arch/vendor.h"
#include "kvm/vm.h"

/* Builds the vendor's leaves, with no feature that `supported` lacks. */
void cpuid_build(const vm_cpuid *supported, const x86_vendor *vendor, bool irqchip, vm_cpuid *cpuid);

/* All zeros for a leaf that is not there. */
struct kvm_cpuid_entry2 cpuid_leaf(const vm_cpuid *cpuid, uint32_t leaf, uint32_t subleaf);

#define CPUID_7_ECX_UMIP (1U << 2)

#endif
