/* A state that the host will not enter is put into words. No guest can make one, so it is set from outside.
 */
#include "report/verdict.h"
#include "support/test.h"

#include <stdlib.h>
#include <string.h>

static void check_failed_entry(bool raw)
{
    rs_machine *machine = machine_for((rs_config){.raw = raw});
    rs_cpu cpu;
    load_code(machine, "90 90 90", (rs_boot){0});
    rs_get_cpu(machine, &cpu);
    cpu.cr0 |= UINT64_C(1) << 40; /* reserved */
    rs_set_cpu(machine, &cpu);
    rs_result result = run_guest(machine, (rs_run_options){0}).result;
    assert_int_equal(result.status, RS_STATUS_ERROR);

    rs_error error;
    rs_image *image = rs_image_from_code("\x90", 1, &error);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    scene at_fault;
    scene_capture(machine, image, &result, &at_fault);
    verdict_print_with_scene(out, &result, &at_fault);
    fclose(out);
    /* A raw machine shows the state that KVM has, and KVM did not take this one. */
    if (!strstr(text, "will not enter the guest") || !strstr(text, raw ? "cr0=" : "cr0=0x10080010033") ||
        !strstr(text, "=> 0x100000"))
        fail_msg("%s", text);
    free(text);
    rs_image_close(image);
    rs_destroy(machine);
}

TEST(a_failed_entry_shows_the_state)
{
    check_failed_entry(false);
}

TEST(a_failed_entry_shows_the_state_when_raw)
{
    check_failed_entry(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_failed_entry_shows_the_state),
                                       cmocka_unit_test(a_failed_entry_shows_the_state_when_raw)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
