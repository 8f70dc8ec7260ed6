/* A CMocka suite that runs SYSENTER from CPL 3 as each vendor. */
#include <ringside/ringside.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void sysenter_is_intels_alone(void **state __attribute__((unused)))
{
    for (rs_vendor vendor = RS_VENDOR_INTEL; vendor <= RS_VENDOR_AMD; vendor++) {
        rs_error error;
        rs_result result = {0};
        rs_image *image = rs_image_from_code("\x0f\x34", 2, &error);
        rs_machine *machine = rs_create(&(rs_config){.vendor = vendor}, &error);
        if (!image || !machine || !rs_load(machine, image, &(rs_boot){.cpl = 3}, &error) ||
            !rs_run(machine, &(rs_run_options){.timeout = 10}, &result, &error))
            fail_msg("%s", error.message);
        assert_int_equal(result.handler, vendor == RS_VENDOR_AMD ? X86_UD : RS_HANDLER_SYSENTER);
        rs_destroy(machine);
        rs_image_close(image);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sysenter_is_intels_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
