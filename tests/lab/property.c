/* Seeded random entry states: the model against the processor, and the fast path against stepping. */
#include "support/entry_state.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    char text[1024];
} summary;

/* All that the guest could see of how the case ended. */
static summary run_case(rs_machine *machine, rs_pace pace)
{
    rs_result result =
        run_guest(machine, (rs_run_options){.pace = pace, .skip_post_mortem = true, .timeout = 20}).result;
    const rs_cpu *cpu = &result.cpu;
    summary out = {"triple fault"};
    uint64_t stack[6] = {0}, gdt[2] = {0};
    if (result.end == RS_END_TRIPLE_FAULT)
        return out;
    rs_read(machine, cpu->gpr[RS_RSP], stack, sizeof stack);
    rs_read(machine, RS_GDT_ADDRESS + 0xa0, gdt, sizeof gdt);
    /* The manuals leave open which word of a frame is read first, and whether a load that fails marks its
     * descriptor. */
    uint64_t marks = result.end == RS_END_FAULT ? 0xfe : 0xff;
    FILE *text = fmemopen(out.text, sizeof out.text, "w");
    fprintf(text,
            "%s %s cpl=%u mode=%s flags=%" PRIx64 " cr2=%" PRIx64 " gs=%" PRIx64 " dr6=%" PRIx64
            " gdt=%" PRIx64 ",%" PRIx64,
            rs_outcome(&result).text, result.refusal, rs_cpl(cpu), rs_mode_name(rs_mode_of(cpu)),
            cpu->rflags & ~X86_FLAG_RF, cpu->cr2 & ~UINT64_C(0x3f), cpu->segment[RS_GS].base, cpu->debug.dr6,
            gdt[0] >> 40 & marks, gdt[1] >> 40 & marks);
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        fprintf(text, " %s=%x", rs_segment_name(i), cpu->segment[i].selector);
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        if (cpu->gpr[i])
            fprintf(text, " %s=%" PRIx64, rs_gpr_name(i), cpu->gpr[i]);
    for (size_t i = 0; i < sizeof stack / sizeof *stack; i++)
        fprintf(text, " [%" PRIx64 "]", stack[i]);
    fclose(text);
    return out;
}

typedef bool exemption(const entry_state *state);

static void compare(rs_config config, bool reference_is_raw, unsigned cases, exemption *is_exempt)
{
    const char *more = getenv("PROPERTY_CASES");
    rs_machine *subject = machine_for(config);
    config.raw = reference_is_raw;
    rs_machine *reference = machine_for(config);
    unsigned different = 0, compared = 0;
    cases = more ? strtoul(more, NULL, 10) : cases;
    for (uint64_t seed = 1; seed <= cases; seed++) {
        entry_state state = load_entry_state(subject, seed);
        if (is_exempt && is_exempt(&state))
            continue;
        load_entry_state(reference, seed);
        summary got = run_case(subject, reference_is_raw ? RS_PACE_STEPPED : RS_PACE_FAST);
        summary wanted = run_case(reference, reference_is_raw ? RS_PACE_FAST : RS_PACE_STEPPED);
        compared++;
        if (strcmp(got.text, wanted.text) != 0 && different++ < 12)
            print_error("seed %" PRIu64 ": %s at CPL %u in %s mode, flags %" PRIx64
                        "\n  got    %s\n  wanted %s\n",
                        seed, state.code, rs_cpl(&state.cpu), rs_mode_name(rs_mode_of(&state.cpu)),
                        state.cpu.rflags, got.text, wanted.text);
    }
    rs_destroy(subject);
    rs_destroy(reference);
    print_message("%u states compared, %u differ\n", compared, different);
    assert_true(compared > cases / 2);
    assert_int_equal(different, 0);
}

static bool is_op(const entry_state *state, const char *opcode)
{
    return strcmp(state->opcode, opcode) == 0;
}

/*
 * Where the raw host is known not to be an Intel (docs/labs.md): under TF its processor traps after every VM
 * exit, KVM reissues ICEBP as an exception, patches VMMCALL, and makes #UD of a jump outside RAM.
 */
static bool lab_departs(const entry_state *state)
{
    bool steps = (state->cpu.rflags | (is_op(state, "0f07") ? state->cpu.gpr[RS_R11] : 0)) & X86_FLAG_TF;
    bool leaves_ram = rs_mode_of(&state->cpu) == RS_MODE_LEGACY && state->may_leave_ram;
    return steps || leaves_ram || state->pops_tf || is_op(state, "f1") || is_op(state, "0f01d9");
}

TEST(the_model_agrees_with_native_execution_as_intel)
{
    compare((rs_config){.vendor = RS_VENDOR_INTEL, .memory = RS_MIN_MEMORY}, true, 1500, lab_departs);
}

TEST(the_fast_path_agrees_with_stepping_as_intel)
{
    compare((rs_config){.vendor = RS_VENDOR_INTEL, .memory = RS_MIN_MEMORY}, false, 400, NULL);
}

TEST(the_fast_path_agrees_with_stepping_as_amd)
{
    compare((rs_config){.vendor = RS_VENDOR_AMD, .memory = RS_MIN_MEMORY}, false, 800, NULL);
}

int main(void)
{
    const struct CMUnitTest on_intel[] = {cmocka_unit_test(the_model_agrees_with_native_execution_as_intel)};
    const struct CMUnitTest anywhere[] = {
        cmocka_unit_test(the_fast_path_agrees_with_stepping_as_intel),
        cmocka_unit_test(the_fast_path_agrees_with_stepping_as_amd),
    };
    return (in_lab("vmx") ? cmocka_run_group_tests(on_intel, NULL, NULL) : 0) +
           cmocka_run_group_tests(anywhere, NULL, NULL);
}
