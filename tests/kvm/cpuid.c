/* What each personality's CPUID instruction tells the guest. */
#include "support/test.h"

typedef struct {
    uint32_t eax, ebx, edx, ecx; /* in the order of the vendor string */
} leaf;

static leaf ask(rs_machine *machine, unsigned cpl, uint32_t number)
{
    rs_cpu cpu;
    load_code(machine, "0fa2", (rs_boot){.cpl = cpl});
    rs_get_cpu(machine, &cpu);
    cpu.gpr[RS_RAX] = number;
    rs_set_cpu(machine, &cpu);
    rs_result result = run_guest(machine, (rs_run_options){0}).result;
    assert_int_equal(result.end, RS_END_SNIPPET);
    const uint64_t *gpr = result.cpu.gpr;
    return (leaf){gpr[RS_RAX], gpr[RS_RBX], gpr[RS_RDX], gpr[RS_RCX]};
}

static void check_vendor(rs_vendor vendor, const char *string, const char *brand, unsigned family)
{
    enum {
        VMX = 1 << 5,
        SVM = 1 << 2,
        LONG_MODE_AND_SYSCALL = 1 << 29 | 1 << 11,
        FPU = 1,
        SYSENTER = 1 << 11,
    };
    static const leaf zeros;
    rs_machine *machine = machine_for((rs_config){.vendor = vendor});
    bool amd = vendor == RS_VENDOR_AMD;
    for (unsigned cpl = 0; cpl <= 3; cpl += 3) {
        leaf first = ask(machine, cpl, 0), features = ask(machine, cpl, 1);
        leaf extended = ask(machine, cpl, 0x80000000), more = ask(machine, cpl, 0x80000001);
        assert_memory_equal(&first.ebx, string, 12);
        assert_memory_equal(&extended.ebx, amd ? string : (const char *)&zeros, 12);
        assert_int_equal((features.eax >> 8 & 15) + (features.eax >> 20 & 0xff), family);
        assert_int_equal(more.eax, amd ? features.eax : 0);
        assert_true(features.edx & SYSENTER);
        assert_int_equal(more.edx & (LONG_MODE_AND_SYSCALL | FPU), LONG_MODE_AND_SYSCALL | (amd ? FPU : 0));
        assert_false((features.ecx & VMX) || (more.ecx & SVM));

        leaf name = ask(machine, cpl, 0x80000002), last = ask(machine, cpl, first.eax),
             past = ask(machine, cpl, first.eax + 5);
        assert_memory_equal(&name.eax, brand, 4);
        assert_memory_equal(&past, amd ? &zeros : &last, sizeof past);
    }
    rs_destroy(machine);
}

TEST(intel_is_coherent)
{
    check_vendor(RS_VENDOR_INTEL, "GenuineIntel", "Inte", 6);
}

TEST(amd_is_coherent)
{
    check_vendor(RS_VENDOR_AMD, "AuthenticAMD", "AMD ", 0x17);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(intel_is_coherent),
        cmocka_unit_test(amd_is_coherent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
