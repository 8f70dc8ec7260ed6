/*
 * Random guests each end in a verdict, on time. RANDOM_GUESTS says how many, and RANDOM_SEED which is the
 * first. RANDOM_VERBOSE names each, for finding one that brings the lab's emulator down.
 */
#include "support/test.h"

#include <stdlib.h>

#define CODE_SIZE 96
#define TIMEOUT   0.02
#define LATENESS  2 /* seconds, which is generous even in a lab */

static uint64_t setting(const char *name, uint64_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : otherwise;
}

/* Noise, with the instructions that matter most to a VMM mixed in. Random ModRM bytes complete them. */
static void write_code(uint8_t *code, uint64_t *seed)
{
    static const char *const pieces[] = {
        "\x0f\x05", "\x48\x0f\x07", "\x0f\x34", "\x0f\x35", "\x48\xcf", "\xcb",     "\x9d",     "\x0f\x01",
        "\x0f\x22", "\x0f\x23",     "\x0f\x30", "\x48\xff", "\x8e",     "\xee",     "\xf3\xaa", "\x50",
        "\x48\x89", "\x48\x8b",     "\x75",     "\xfb",     "\xf3\x6e", "\x48\x01", "\x90",     "\x48\x87"};
    for (size_t i = 0; i < CODE_SIZE; i++)
        code[i] = next_random(seed);
    for (size_t at = 0; at + 4 < CODE_SIZE; at += next_random(seed) % 2) {
        const char *piece = pieces[next_random(seed) % (sizeof pieces / sizeof *pieces)];
        if (next_random(seed) % 4 == 0)
            at++;
        else
            while (*piece)
                code[at++] = *piece++;
    }
}

/* Registers point at the machine's own tables as often as not, so that guests wreck them. */
static void aim_registers(rs_machine *machine, uint64_t *seed)
{
    static const uint64_t places[] = {RS_GDT_ADDRESS,
                                      RS_IDT_ADDRESS,
                                      RS_TSS_ADDRESS,
                                      RS_HANDLERS_ADDRESS,
                                      RS_PAGE_TABLES,
                                      RS_LOAD_ADDRESS,
                                      RS_LOAD_ADDRESS,
                                      RS_EMPTY_MMIO,
                                      X86_MSR_EFER,
                                      RS_PORT_SERIAL,
                                      0};
    rs_cpu cpu;
    rs_get_cpu(machine, &cpu);
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        if (i != RS_RSP || next_random(seed) % 4 == 0)
            cpu.gpr[i] = places[next_random(seed) % (sizeof places / sizeof *places)] +
                         next_random(seed) % 3 * (next_random(seed) % 40);
    rs_set_cpu(machine, &cpu);
}

TEST(every_random_guest_ends_in_a_verdict)
{
    const rs_config configs[] = {
        {.vendor = RS_VENDOR_INTEL}, {.vendor = RS_VENDOR_AMD}, {.vendor = RS_VENDOR_AMD, .raw = true}};
    rs_machine *machines[3];
    uint64_t first = setting("RANDOM_SEED", 1), count = setting("RANDOM_GUESTS", in_lab("vmx") ? 400 : 1500);
    unsigned ends[RS_END_REFUSED + 1] = {0};
    for (size_t i = 0; i < 3; i++)
        machines[i] = machine_for(configs[i]);

    for (uint64_t number = first; number < first + count; number++) {
        uint64_t seed = number;
        uint8_t code[CODE_SIZE];
        rs_error error;
        rs_result result;
        rs_machine *machine = machines[number % 5 == 0 ? 2 : number % 2];
        rs_boot boot = {.mode = next_random(&seed) % 3, .cpl = next_random(&seed) % 4 ? 0 : 3};
        if (getenv("RANDOM_VERBOSE"))
            print_error("guest %llu\n", (unsigned long long)number);
        write_code(code, &seed);
        rs_image *image = rs_image_from_code(code, sizeof code, &error);
        assert_ok(image && rs_load(machine, image, &boot, &error), error);
        rs_image_close(image);
        aim_registers(machine, &seed);
        if (!rs_run(machine, &(rs_run_options){.timeout = TIMEOUT}, &result, &error) ||
            result.nanoseconds > LATENESS * 1e9)
            fail_msg("guest %llu: %s", (unsigned long long)number,
                     result.nanoseconds > LATENESS * 1e9 ? "late" : error.message);
        assert_true(*rs_outcome(&result).text && (result.end != RS_END_REFUSED || *result.refusal));
        ends[result.end]++;
    }
    for (rs_end end = 0; end <= RS_END_REFUSED; end++)
        print_message("%s: %u\n", rs_end_name(end), ends[end]);
    assert_true(ends[RS_END_FAULT] > 0 && ends[RS_END_ENTERED] > 0 && ends[RS_END_TRIPLE_FAULT] > 0);
    for (size_t i = 0; i < 3; i++)
        rs_destroy(machines[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_random_guest_ends_in_a_verdict)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
