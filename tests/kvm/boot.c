/* ELF and Multiboot kernels boot, and are told what their specifications say, at the offsets given there. */
#include "support/test.h"

#include <stdio.h>
#include <string.h>

#define MIB (UINT64_C(1) << 20)

static uint64_t peek(rs_machine *machine, uint64_t address, size_t size)
{
    uint64_t value = 0;
    assert_int_equal(rs_read(machine, address, &value, size), size);
    return value;
}

static void assert_string_at(rs_machine *machine, uint64_t address, const char *expected)
{
    char text[64] = "";
    rs_read(machine, address, text, sizeof text - 1);
    assert_string_equal(text, expected);
}

/* The message with which a load is refused. */
static rs_error refusal(rs_machine *machine, const char *name, rs_boot boot)
{
    char path[4096];
    rs_error error;
    snprintf(path, sizeof path, "%s/%s", GUESTS, name);
    rs_image *image = rs_image_open(path, RS_LOADER_AUTO, &error);
    assert_ok(image, error);
    assert_false(rs_load(machine, image, &boot, &error));
    rs_image_close(image);
    return error;
}

static void assert_exits_42(rs_machine *machine, const char *name, rs_boot boot, rs_mode mode)
{
    load_guest(machine, name, boot);
    rs_result result = run_guest(machine, (rs_run_options){0}).result;
    if (result.status != 42 || rs_mode_of(&result.cpu) != mode || rs_cpl(&result.cpu) != boot.cpl)
        fail_msg("%s at CPL %u: %s", name, boot.cpl, rs_outcome(&result).text);
}

/* One machine serves them all, so that a mapping left over from the last would show. */
TEST(an_elf_file_runs_where_it_was_linked)
{
    static const char *const names[] = {"elf64_high.elf", "elf64_moved.elf", "elf64_high_unplaced.elf",
                                        "elf64_low.elf"};
    rs_machine *machine = machine_for((rs_config){0});
    for (unsigned cpl = 0; cpl <= 3; cpl += 3) {
        for (size_t i = 0; i < sizeof names / sizeof *names; i++)
            assert_exits_42(machine, names[i], (rs_boot){.cpl = cpl}, RS_MODE_64);
        assert_exits_42(machine, "elf32_low.elf", (rs_boot){.cpl = cpl}, RS_MODE_LEGACY);
        assert_exits_42(machine, "elf32_high.elf", (rs_boot){.cpl = cpl, .mode = RS_MODE_COMPAT},
                        RS_MODE_COMPAT);
    }
    rs_host host;
    rs_host_probe(&host, machine);
    if (host.emulates_ring0)
        assert_non_null(strstr(refusal(machine, "elf32_high.elf", (rs_boot){0}).message, "cannot page"));
    else
        assert_exits_42(machine, "elf32_high.elf", (rs_boot){0}, RS_MODE_LEGACY);
    rs_destroy(machine);
}

TEST(what_cannot_be_honoured_is_refused)
{
    static char large[3 * MIB];
    static const struct {
        const char *name;
        rs_boot boot;
        const char *message;
    } cases[] = {
        {"elf64_low.elf", {0}, "use --mem=22M or more"},
        {"elf64_high.elf", {.mode = RS_MODE_LEGACY}, "only 64-bit mode can reach"},
        {"multiboot1_32.elf", {.cpl = 3}, "drop --cpl and --mode"},
        {"multiboot2.bin", {.mode = RS_MODE_COMPAT}, "drop --cpl and --mode"},
    };
    rs_machine *machine = machine_for((rs_config){.memory = 4 * MIB});
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_non_null(strstr(refusal(machine, cases[i].name, cases[i].boot).message, cases[i].message));

    rs_boot with_module = {.modules = &(rs_module){large, sizeof large, NULL}, .module_count = 1};
    assert_non_null(strstr(refusal(machine, "multiboot1.bin", with_module).message, "modules; use --mem=5M"));
    memset(large, 'a', RS_BOOT_INFO_SIZE);
    assert_non_null(
        strstr(refusal(machine, "multiboot1.bin", (rs_boot){.command_line = large}).message, "96 KiB"));
    assert_non_null(
        strstr(refusal(machine, "multiboot2.bin", (rs_boot){.command_line = large}).message, "96 KiB"));
    rs_destroy(machine);
}

TEST(every_kind_of_multiboot_kernel_gets_its_command_line)
{
    static const char *const kinds[] = {"_32.elf", "_32_high.elf", "_64_high.elf", ".bin"};
    rs_machine *machine = machine_for((rs_config){0});
    for (unsigned i = 0; i < 2 * sizeof kinds / sizeof *kinds; i++) {
        char name[64], ending[80];
        snprintf(name, sizeof name, "multiboot%u%s", i % 2 + 1, kinds[i / 2]);
        snprintf(ending, sizeof ending, "/%s a b=c", name);
        load_guest(machine, name, (rs_boot){.command_line = "a b=c"});
        guest_run run = run_guest(machine, (rs_run_options){0});
        assert_int_equal(run.result.end, RS_END_HALTED);
        assert_string_equal(strrchr(run.console, '/'), ending);
    }
    rs_destroy(machine);
}

static const rs_module modules[] = {{"first", 6, "one two"}, {"", 0, NULL}, {"last", 5, "three"}};

/* Loads a kernel with those modules into 5 GiB, checks its registers, and gives the address of its
 * information. */
static uint64_t load_with_modules(rs_machine **machine, const char *name, uint32_t magic)
{
    rs_cpu cpu;
    *machine = machine_for((rs_config){.memory = 5120 * MIB});
    load_guest(*machine, name, (rs_boot){.modules = modules, .module_count = 3});
    rs_get_cpu(*machine, &cpu);
    assert_int_equal(cpu.gpr[RS_RAX], magic);
    assert_int_equal(cpu.cr0 & (X86_CR0_PE | X86_CR0_PG), X86_CR0_PE);
    assert_int_equal(cpu.cr4 | cpu.efer | cpu.msr.sysenter_cs | (cpu.rflags & X86_FLAG_IF), 0);
    assert_true(cpu.gpr[RS_RBX] >= X86_PAGE_SIZE && cpu.gpr[RS_RBX] % 8 == 0);
    return cpu.gpr[RS_RBX];
}

static void assert_module(rs_machine *machine, size_t index, uint64_t range, uint64_t string)
{
    const uint64_t kernel_end = 0x105004, start = peek(machine, range, 4);
    assert_true(start >= kernel_end && start % X86_PAGE_SIZE == 0);
    assert_int_equal(peek(machine, range + 4, 4) - start, modules[index].size);
    assert_string_at(machine, string, modules[index].command_line ? modules[index].command_line : "");
    if (modules[index].size > 0)
        assert_string_at(machine, start, modules[index].bytes);
}

static void assert_memory_map(rs_machine *machine, uint64_t address, uint64_t size)
{
    static const uint64_t map[][3] = {{0, 0x9fc00, 1},
                                      {0x9fc00, 0x60400, 2},
                                      {MIB, RS_DEVICE_HOLE - MIB, 1},
                                      {RS_DEVICE_HOLE, 20 * MIB, 2},
                                      {4096 * MIB, 1024 * MIB, 1}};
    assert_int_equal(size, 5 * 24);
    for (size_t i = 0; i < 5; i++)
        for (size_t field = 0; field < 3; field++)
            assert_int_equal(peek(machine, address + 24 * i + 8 * field, field < 2 ? 8 : 4), map[i][field]);
}

/* The name of section 1, found as a kernel would find it from ELF32 section headers. */
static void assert_sections(rs_machine *machine, uint64_t headers, uint64_t entry_size, uint64_t names_index)
{
    assert_int_equal(entry_size, 40);
    uint64_t names = peek(machine, headers + names_index * entry_size + 12, 4);
    assert_string_at(machine, names + peek(machine, headers + entry_size, 4), ".text");
}

TEST(multiboot1_information)
{
    rs_machine *m = NULL;
    uint64_t info = load_with_modules(&m, "multiboot1_32.elf", 0x2badb002);
    assert_int_equal(peek(m, info, 4), 0x126d);
    assert_int_equal(peek(m, info + 4, 4), 639);
    assert_int_equal(peek(m, info + 8, 4), RS_DEVICE_HOLE / 1024 - 1024);
    assert_int_equal(peek(m, info + 20, 4), 3);
    for (uint64_t i = 0, entry = peek(m, info + 24, 4); i < 3; i++, entry += 16)
        assert_module(m, i, entry, peek(m, entry + 8, 4));
    assert_sections(m, peek(m, info + 36, 4), peek(m, info + 32, 4), peek(m, info + 40, 4));
    assert_int_equal(peek(m, peek(m, info + 48, 4), 4), 20);
    assert_memory_map(m, peek(m, info + 48, 4) + 4, peek(m, info + 44, 4));
    assert_string_at(m, peek(m, info + 64, 4), "Ringside " RINGSIDE_VERSION);
    assert_int_equal(peek(m, info + 88, 8), 0xb8000);
    rs_destroy(m);
}

TEST(multiboot2_information)
{
    rs_machine *m = NULL;
    uint64_t info = load_with_modules(&m, "multiboot2_32.elf", 0x36d76289), tag = info + 8, seen = 0,
             count = 0;
    for (uint64_t type, size; (type = peek(m, tag, 4)) != 0; tag += (size + 7) / 8 * 8) {
        size = peek(m, tag + 4, 4);
        seen |= 1U << type;
        if (type == 3)
            assert_module(m, count++, tag + 8, tag + 16);
        if (type == 4)
            assert_int_equal(peek(m, tag + 8, 4), 639);
        if (type == 6)
            assert_memory_map(m, tag + 16, size - 16);
        if (type == 9)
            assert_sections(m, tag + 20, peek(m, tag + 12, 4), peek(m, tag + 16, 4));
    }
    assert_int_equal(seen, 1 << 1 | 1 << 2 | 1 << 3 | 1 << 4 | 1 << 6 | 1 << 8 | 1 << 9 | 1 << 21);
    assert_int_equal(count, 3);
    assert_int_equal(peek(m, info, 4), tag + 8 - info);
    rs_destroy(m);
}

TEST(a_fault_before_the_kernel_has_an_idt_is_reported)
{
    rs_machine *machine = machine_for((rs_config){0});
    rs_cpu cpu;
    load_guest(machine, "multiboot2_64_high.elf", (rs_boot){0});
    rs_get_cpu(machine, &cpu);
    cpu.gpr[RS_RAX] = 0;
    rs_set_cpu(machine, &cpu);
    rs_result result = run_guest(machine, (rs_run_options){0}).result;
    assert_int_equal(result.status, 132);
    assert_string_equal(rs_instruction_text(&result.instruction).text, "ud2");
    rs_destroy(machine);
}

TEST(personalities_hold_through_the_switch_to_long_mode_and_the_timer_interrupts_user_mode)
{
    static const char *const expected[] = {
        [RS_VENDOR_INTEL] = "UE\nUE\nSE\n...", [RS_VENDOR_AMD] = "SE\nSU\nSU\n..."};
    for (rs_vendor vendor = RS_VENDOR_INTEL; vendor <= RS_VENDOR_AMD; vendor++) {
        rs_machine *machine = machine_for((rs_config){.vendor = vendor});
        for (rs_pace pace = RS_PACE_FAST; pace <= RS_PACE_GUIDED; pace++) {
            load_guest(machine, pace == RS_PACE_FAST ? "long_mode1.elf" : "long_mode2.elf", (rs_boot){0});
            guest_run run = run_guest(machine, (rs_run_options){.pace = pace, .timeout = 20});
            assert_string_equal(run.console, expected[vendor]);
            assert_string_equal(rs_outcome(&run.result).text, "exit 0");
        }
        rs_destroy(machine);
    }
}

/* Nothing comes for the first few calls, so that the guest is asleep when it does. */
static size_t type_late(void *context, char *bytes, size_t capacity)
{
    enum {
        LATE = 8
    };
    unsigned *calls = context;
    return ++*calls == LATE ? (size_t)snprintf(bytes, capacity, "hello\n") : 0;
}

TEST(serial_input_and_the_timer_interrupt_a_kernel_that_relies_on_the_bios)
{
    rs_machine *machine = machine_for((rs_config){0});
    unsigned calls = 0;
    load_guest(machine, "serial_echo.elf", (rs_boot){0});
    guest_run run = run_guest(machine, (rs_run_options){.read = type_late, .context = &calls, .timeout = 20});
    assert_string_equal(run.console, ">hello\n");
    assert_string_equal(rs_outcome(&run.result).text, "exit 0");
    rs_destroy(machine);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_elf_file_runs_where_it_was_linked),
        cmocka_unit_test(what_cannot_be_honoured_is_refused),
        cmocka_unit_test(every_kind_of_multiboot_kernel_gets_its_command_line),
        cmocka_unit_test(multiboot1_information),
        cmocka_unit_test(multiboot2_information),
        cmocka_unit_test(a_fault_before_the_kernel_has_an_idt_is_reported),
        cmocka_unit_test(
            personalities_hold_through_the_switch_to_long_mode_and_the_timer_interrupts_user_mode),
        cmocka_unit_test(serial_input_and_the_timer_interrupt_a_kernel_that_relies_on_the_bios),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
