/*
 * Each leaf is written out, rather than passed through, so that nothing of the host's vendor shows. Features
 * that change how the kernel is entered or how pages are checked, and that the model lacks, are never
 * offered: VMX, SVM, SMX, 5-level paging, protection keys, CET, FRED, user interrupts and transactional
 * memory.
 */
#include "persona/cpuid.h"

#include <string.h>

#define EXTENDED   0x80000000U
#define HYPERVISOR 0x40000000U
#define LAST_BASIC 0xdU

/* Leaf 1: SSE3 to RDRAND, less MONITOR, the debug store, power management and virtualization. */
#define FEATURES_ECX      0x76da3203U
#define FEATURES_EDX      0x078bfbffU
#define ECX_NEEDS_IRQCHIP 0x01200000U /* x2APIC, the TSC deadline timer */
#define ECX_HYPERVISOR    0x80000000U
#define EDX_MIRRORED      0x0183f3ffU /* the bits that AMD repeats in leaf 0x80000001 */
/* Leaf 7: FSGSBASE, TSC_ADJUST, SMEP, SMAP, INVPCID, and the arithmetic and cache extensions. */
#define LEAF7_EBX         0xf1bf07abU
#define LEAF7_ECX         0x1a405f46U
#define XSAVE_FEATURES    0xe7U /* x87, SSE, AVX and AVX-512 */
#define XSAVE_LAST_PART   7

struct kvm_cpuid_entry2 cpuid_leaf(const vm_cpuid *cpuid, uint32_t leaf, uint32_t subleaf)
{
    for (size_t i = 0; i < cpuid->count; i++) {
        const struct kvm_cpuid_entry2 *entry = &cpuid->entry[i];
        if (entry->function == leaf &&
            (!(entry->flags & KVM_CPUID_FLAG_SIGNIFCANT_INDEX) || entry->index == subleaf))
            return *entry;
    }
    return (struct kvm_cpuid_entry2){0};
}

static struct kvm_cpuid_entry2 *add(vm_cpuid *cpuid, uint32_t leaf, uint32_t eax, uint32_t ebx, uint32_t ecx,
                                    uint32_t edx)
{
    struct kvm_cpuid_entry2 *entry = &cpuid->entry[cpuid->count++];
    *entry = (struct kvm_cpuid_entry2){.function = leaf, .eax = eax, .ebx = ebx, .ecx = ecx, .edx = edx};
    return entry;
}

static void as_subleaf(struct kvm_cpuid_entry2 *entry, uint32_t subleaf)
{
    entry->index = subleaf;
    entry->flags = KVM_CPUID_FLAG_SIGNIFCANT_INDEX;
}

static void add_vendor_leaf(vm_cpuid *cpuid, uint32_t leaf, uint32_t last, const char *string)
{
    uint32_t words[3] = {0};
    if (string)
        memcpy(words, string, sizeof words);
    add(cpuid, leaf, last, words[0], words[2], words[1]);
}

/* Both vendors describe the same caches, each in its own way: 32 KiB twice, 1 MiB and 16 MiB. */
static void add_caches(vm_cpuid *cpuid, const x86_vendor *vendor)
{
    if (!vendor->caches_in_leaf4) {
        add(cpuid, EXTENDED + 5, 0xff40ff40, 0xff40ff40, 0x20080140, 0x20080140);
        add(cpuid, EXTENDED + 6, 0, 0, 0x04008140, 0x00808140);
        return;
    }
    add(cpuid, 2, 0x0000ff01, 0, 0, 0); /* "see leaf 4" */
    as_subleaf(add(cpuid, 4, 0x121, 0x01c0003f, 63, 0), 0);
    as_subleaf(add(cpuid, 4, 0x122, 0x01c0003f, 63, 0), 1);
    as_subleaf(add(cpuid, 4, 0x143, 0x03c0003f, 1023, 0), 2);
    as_subleaf(add(cpuid, 4, 0x163, 0x03c0003f, 16383, 0), 3);
    add(cpuid, EXTENDED + 6, 0, 0, 0x04008040, 0);
}

static void add_xsave(vm_cpuid *cpuid, const vm_cpuid *supported)
{
    enum {
        LEGACY_AND_HEADER = 576,
        XSAVEOPT_XSAVEC_XGETBV1 = 7,
    };
    uint32_t parts = cpuid_leaf(supported, 0xd, 0).eax & XSAVE_FEATURES, size = LEGACY_AND_HEADER;
    for (uint32_t part = 2; part <= XSAVE_LAST_PART; part++) {
        struct kvm_cpuid_entry2 host = cpuid_leaf(supported, 0xd, part);
        if (parts >> part & 1) {
            as_subleaf(add(cpuid, 0xd, host.eax, host.ebx, host.ecx, 0), part);
            size = host.ebx + host.eax;
        }
    }
    as_subleaf(add(cpuid, 0xd, parts, size, size, 0), 0);
    as_subleaf(add(cpuid, 0xd, cpuid_leaf(supported, 0xd, 1).eax & XSAVEOPT_XSAVEC_XGETBV1, 0, 0, 0), 1);
}

static void add_extended(vm_cpuid *cpuid, const vm_cpuid *supported, const x86_vendor *vendor,
                         uint32_t basic_edx)
{
    enum {
        INVARIANT_TSC = 1 << 8,
        LINEAR_BITS = 48 << 8,
    };
    struct kvm_cpuid_entry2 host = cpuid_leaf(supported, EXTENDED + 1, 0);
    bool mirrors = vendor->extended_leaves_mirror;
    add_vendor_leaf(cpuid, EXTENDED, EXTENDED + 8, mirrors ? vendor->cpuid_string : NULL);
    add(cpuid, EXTENDED + 1, mirrors ? vendor->signature : 0, 0, host.ecx & vendor->extended_ecx,
        (host.edx & vendor->extended_edx) | (mirrors ? basic_edx & EDX_MIRRORED : 0));

    uint32_t brand[12] = {0};
    memcpy(brand, vendor->brand, strlen(vendor->brand));
    for (size_t i = 0; i < 3; i++)
        add(cpuid, EXTENDED + 2 + i, brand[4 * i], brand[4 * i + 1], brand[4 * i + 2], brand[4 * i + 3]);
    add(cpuid, EXTENDED + 7, 0, 0, 0, cpuid_leaf(supported, EXTENDED + 7, 0).edx & INVARIANT_TSC);
    add(cpuid, EXTENDED + 8, LINEAR_BITS | (cpuid_leaf(supported, EXTENDED + 8, 0).eax & 0xff), 0, 0, 0);
}

void cpuid_build(const vm_cpuid *supported, const x86_vendor *vendor, bool irqchip, vm_cpuid *cpuid)
{
    enum {
        ONE_THREAD_64_BYTE_LINES = 0x00010800,
        ALWAYS_RUNNING_APIC_TIMER = 4,
    };
    struct kvm_cpuid_entry2 basic = cpuid_leaf(supported, 1, 0), leaf7 = cpuid_leaf(supported, 7, 0);
    struct kvm_cpuid_entry2 kvm = cpuid_leaf(supported, HYPERVISOR, 0);
    uint32_t ecx = (basic.ecx & (FEATURES_ECX | ECX_NEEDS_IRQCHIP) & ~(irqchip ? 0 : ECX_NEEDS_IRQCHIP)) |
                   ECX_HYPERVISOR;
    cpuid->count = 0;
    add_vendor_leaf(cpuid, 0, LAST_BASIC, vendor->cpuid_string);
    add(cpuid, 1, vendor->signature, ONE_THREAD_64_BYTE_LINES, ecx, basic.edx & FEATURES_EDX);
    add(cpuid, 6, ALWAYS_RUNNING_APIC_TIMER, 0, 0, 0);
    as_subleaf(add(cpuid, 7, 0, leaf7.ebx & LEAF7_EBX, leaf7.ecx & LEAF7_ECX, leaf7.edx & vendor->leaf7_edx),
               0);
    as_subleaf(add(cpuid, 0xb, 0, 1, 0x100, 0), 0); /* one thread */
    as_subleaf(add(cpuid, 0xb, 0, 1, 0x201, 0), 1); /* in one core */
    add_xsave(cpuid, supported);
    add_caches(cpuid, vendor);
    add(cpuid, HYPERVISOR, HYPERVISOR + 1, kvm.ebx, kvm.ecx, kvm.edx);
    add(cpuid, HYPERVISOR + 1, 0, 0, 0, 0);
    add_extended(cpuid, supported, vendor, basic.edx & FEATURES_EDX);
}
