/* Everything in which the two vendors differ, as data. docs/vendors.md gives the evidence for each field. */
#ifndef ARCH_VENDOR_H
#define ARCH_VENDOR_H

#include <ringside/cpu.h>

typedef struct {
    rs_vendor id;
    const char *name;

    const char *cpuid_string;
    const char *brand;
    uint32_t signature;          /* family, model and stepping */
    bool extended_leaves_mirror; /* leaves 0x80000000 and 0x80000001 repeat the string, signature and features
                                  */
    uint32_t extended_ecx;       /* the features of leaf 0x80000001 that the vendor defines */
    uint32_t extended_edx;
    uint32_t leaf7_edx;
    bool caches_in_leaf4;

    bool sysenter_in_long_mode;
    bool sysenter_msrs_are_wide;
    bool syscall_outside_64;
    bool sysret_loads_ss;      /* with RPL 3 and a flat descriptor */
    bool sysret_checks_target; /* before it leaves CPL 0 */
    bool hypercall_is_vmcall;
    bool ss_load_hides_breakpoint; /* one on the instruction after MOV SS or POP SS */
    bool far_pointers_are_wide;    /* REX.W gives a far CALL or JMP a 64-bit offset */

    struct {
        const char *syscall, *sysret, *sysenter, *sysexit, *hypercall, *far_pointer;
    } rule;
} x86_vendor;

/* RS_VENDOR_HOST asks the processor. Any other maker counts as the vendor whose design it follows. */
const x86_vendor *x86_vendor_of(rs_vendor id);

#endif
