/* The vendor table. */
#include "arch/vendor.h"

#include <cpuid.h>
#include <strings.h>

static const x86_vendor vendors[] = {
    [RS_VENDOR_HOST] = {.id = RS_VENDOR_HOST, .name = "host", .cpuid_string = "host"},
    [RS_VENDOR_INTEL] =
        {
            .id = RS_VENDOR_INTEL,
            .name = "intel",
            .cpuid_string = "GenuineIntel",
            .brand = "Intel(R) Core(TM) Processor (Ringside)",
            .signature = 0x000506e3,    /* family 6, model 0x5e */
            .extended_ecx = 0x00000121, /* LAHF, LZCNT, PREFETCHW */
            .extended_edx = 0x2c100800, /* SYSCALL, NX, 1 GiB pages, RDTSCP, long mode */
            .leaf7_edx = 0xbc004510,    /* FSRM, VP2INTERSECT, MD_CLEAR, SERIALIZE, speculation control */
            .caches_in_leaf4 = true,
            .sysenter_in_long_mode = true,
            .sysenter_msrs_are_wide = true,
            .sysret_loads_ss = true,
            .sysret_checks_target = true,
            .hypercall_is_vmcall = true,
            .ss_load_hides_breakpoint = true,
            .far_pointers_are_wide = true,
            .rule =
                {
                    .syscall = "Intel runs SYSCALL in 64-bit mode only, and raises #UD in every other mode.",
                    .sysret = "Intel runs SYSRET in 64-bit mode only, and loads a flat SS with RPL 3.",
                    .sysenter = "Intel runs SYSENTER in every protected mode, from any CPL.",
                    .sysexit = "Intel runs SYSEXIT in every protected mode.",
                    .hypercall = "Intel's hypercall is VMCALL; it raises #UD for VMMCALL.",
                    .far_pointer = "Intel reads a 10-byte far pointer under REX.W.",
                },
        },
    [RS_VENDOR_AMD] =
        {
            .id = RS_VENDOR_AMD,
            .name = "amd",
            .cpuid_string = "AuthenticAMD",
            .brand = "AMD EPYC Processor (Ringside)",
            .signature = 0x00830f10, /* family 0x17, model 0x31 */
            .extended_leaves_mirror = true,
            .extended_ecx = 0x000001e1, /* Intel's, SSE4a and misaligned SSE */
            .extended_edx = 0x2c500800, /* Intel's and the MMX extensions */
            .leaf7_edx = 0x00000110,    /* FSRM, VP2INTERSECT */
            .syscall_outside_64 = true,
            .rule =
                {
                    .syscall = "AMD runs SYSCALL in every mode: through LSTAR from 64-bit mode, CSTAR from "
                               "compatibility mode and STAR in legacy mode.",
                    .sysret = "AMD runs SYSRET in every mode, takes SS's RPL from STAR as written, and keeps "
                              "the cached SS descriptor.",
                    .sysenter = "AMD runs SYSENTER in legacy mode only, and raises #UD in 64-bit and "
                                "compatibility mode.",
                    .sysexit = "AMD runs SYSEXIT in legacy mode only, and raises #UD in 64-bit and "
                               "compatibility mode.",
                    .hypercall = "AMD's hypercall is VMMCALL; it raises #UD for VMCALL.",
                    .far_pointer = "AMD ignores REX.W here and reads a 6-byte far pointer.",
                },
        },
};

static rs_vendor host_vendor(void)
{
    enum {
        HYGON_EBX = 0x6f677948
    };
    unsigned ebx = 0;
    __get_cpuid_max(0, &ebx);
    return ebx == signature_AMD_ebx || ebx == HYGON_EBX ? RS_VENDOR_AMD : RS_VENDOR_INTEL;
}

const x86_vendor *x86_vendor_of(rs_vendor id)
{
    return &vendors[id == RS_VENDOR_HOST ? host_vendor() : id];
}

const char *rs_vendor_name(rs_vendor vendor)
{
    return vendors[vendor].name;
}

bool rs_vendor_from_name(const char *name, rs_vendor *vendor)
{
    for (size_t i = 0; i < sizeof vendors / sizeof *vendors; i++) {
        if (strcasecmp(name, vendors[i].name) == 0 || strcasecmp(name, vendors[i].cpuid_string) == 0) {
            *vendor = vendors[i].id;
            return true;
        }
    }
    return false;
}
