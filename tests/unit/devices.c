/* The devices, driven through their ports with no guest. Expected values are written from the data sheets. */
#include "machine/devices.h"

#include "support/test.h"

#include <string.h>
#include <time.h>

#define COM RS_PORT_SERIAL

typedef struct {
    devices devices;
    console console;
    vm vm;
    rs_run_options options;
    const char *typed;
} bench;

static size_t give_typed(void *context, char *bytes, size_t capacity)
{
    bench *b = context;
    size_t size = strnlen(b->typed, capacity);
    memcpy(bytes, b->typed, size);
    b->typed += size;
    return size;
}

static int set_up(void **state)
{
    bench *b = *state = test_calloc(1, sizeof *b);
    b->typed = "";
    b->options = (rs_run_options){.context = b, .read = give_typed};
    b->console.options = &b->options;
    b->devices = (devices){.console = &b->console, .vm = &b->vm, .ram_size = UINT64_C(5) << 30};
    return 0;
}

static int tear_down(void **state)
{
    console_close(&((bench *)*state)->console);
    test_free(*state);
    return 0;
}

static uint32_t access_port(bench *b, uint16_t port, bool is_write, unsigned size, uint32_t value)
{
    devices_access(&b->devices, &(vcpu_exit){.reason = RS_EXIT_IO,
                                             .is_write = is_write,
                                             .address = port,
                                             .size = size,
                                             .count = 1,
                                             .data = (uint8_t *)&value});
    return value;
}

static uint8_t in(bench *b, uint16_t port)
{
    return access_port(b, port, false, 1, 0);
}

static void out(bench *b, uint16_t port, uint16_t value)
{
    access_port(b, port, true, value > UINT8_MAX ? 2 : 1, value);
}

static void unknown_ports_read_as_all_ones(void **state)
{
    static const uint16_t ports[] = {0x60, 0x80, 0x2f8, 0x510, 0xcfc, RS_PORT_EXIT, 0xffff};
    for (size_t i = 0; i < sizeof ports / sizeof *ports; i++)
        assert_int_equal(access_port(*state, ports[i], false, 4, 0), UINT32_MAX);
    out(*state, 0x511, 1); /* which can only be read */
}

static void the_divisor_is_kept_and_not_printed(void **state)
{
    bench *b = *state;
    out(b, COM + 3, 0x83);
    out(b, COM, 12);
    out(b, COM + 1, 2);
    assert_int_equal(in(b, COM) | in(b, COM + 1) << 8, 0x20c);
    out(b, COM + 3, 3);
    assert_int_equal(in(b, COM + 1), 0);
    out(b, COM + 7, 0x5a);
    assert_int_equal(in(b, COM + 7), 0x5a);
    out(b, COM, 'x');
    assert_int_equal(b->console.held, 1);
}

static void loopback_returns_bytes_and_modem_lines(void **state)
{
    bench *b = *state;
    b->typed = "z";
    out(b, COM + 4, 0x1a);
    assert_int_equal(in(b, COM + 6), 0x90);
    out(b, COM + 2, 1);
    for (unsigned i = 0; i < 17; i++)
        out(b, COM, i);
    assert_int_equal(in(b, COM + 5), 0x63);
    for (unsigned i = 0; i < 16; i++)
        assert_int_equal(in(b, COM), i);
    assert_int_equal(in(b, COM + 5), 0x60);
    assert_int_equal(b->console.held, 0);
    out(b, COM + 4, 0x0b);
    assert_int_equal(in(b, COM), 'z');
}

static void input_outlives_a_reset_of_the_fifo_and_a_replay(void **state)
{
    bench *b = *state;
    assert_int_equal(in(b, COM + 5), 0x60);
    b->typed = "ab";
    assert_int_equal(in(b, COM + 5), 0x61);
    out(b, COM + 2, 0xc7);
    assert_int_equal(in(b, COM), 'a');
    console_roll_back(&b->console);
    assert_int_equal(in(b, COM), 'a');
    assert_int_equal(in(b, COM), 'b');
    assert_int_equal(in(b, COM + 5), 0x60);
}

static void interrupts_come_in_order_of_priority(void **state)
{
    bench *b = *state;
    const bool *line = &b->devices.state.serial.irq_level;
    out(b, COM + 2, 1);
    assert_int_equal(in(b, COM + 2), 0xc1);
    out(b, COM + 1, 1);
    b->typed = "a";
    assert_false(*line);
    devices_poll(&b->devices);
    assert_true(*line);
    out(b, COM + 1, 3);
    assert_int_equal(in(b, COM + 2), 0xc4);
    in(b, COM);
    assert_int_equal(in(b, COM + 2), 0xc2);
    assert_int_equal(in(b, COM + 2), 0xc1);
    assert_false(*line);
    out(b, COM, 'x');
    assert_true(*line);
}

static uint64_t read_config(bench *b, uint16_t key)
{
    uint64_t value = 0;
    out(b, 0x510, key);
    for (unsigned i = 0; i < 8; i++)
        value |= (uint64_t)in(b, 0x511) << 8 * i;
    assert_int_equal(in(b, 0x511), 0);
    return value;
}

static void fw_cfg_counts_one_processor_and_the_ram(void **state)
{
    assert_memory_equal(&(uint64_t){read_config(*state, 0)}, "QEMU", 5);
    assert_int_equal(read_config(*state, 3), UINT64_C(5) << 30);
    assert_int_equal(read_config(*state, 5), 1);
    assert_int_equal(read_config(*state, 0x11), 0);
    assert_int_equal(read_config(*state, 0xffff), 0);
}

static uint8_t read_cmos(bench *b, uint8_t index)
{
    out(b, 0x70, index | 0x80);
    return in(b, 0x71);
}

static void the_clock_tells_the_year_in_bcd_or_binary(void **state)
{
    struct tm now;
    gmtime_r(&(time_t){time(NULL)}, &now);
    int year = now.tm_year % 100;
    assert_int_equal(read_cmos(*state, 9), year / 10 * 16 + year % 10);
    assert_int_equal(read_cmos(*state, 0xb), 2);
    out(*state, 0x71, 6);
    assert_int_equal(read_cmos(*state, 9), year);
}

static void only_the_right_values_end_the_run(void **state)
{
    static const struct {
        uint16_t port, harmless, ends;
    } ways[] = {{0x64, 0xad, 0xfe}, {0xcf9, 2, 6}, {0x604, 1, 0x2000}, {0xb004, 1, 0x2000}};
    bench *b = *state;
    assert_int_equal(in(b, 0x64) & 3, 0);
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        out(b, ways[i].port, ways[i].harmless);
        assert_false(b->devices.state.exited);
        out(b, ways[i].port, ways[i].ends);
        assert_true(b->devices.state.exited && b->devices.state.exit_value == 0);
        b->devices.state.exited = false;
    }
    out(b, 0x501, 7);
    assert_int_equal(b->devices.state.exit_value, 7);
}

static void the_test_memory_is_one_page(void **state)
{
    static const struct {
        uint64_t address, read_back;
    } places[] = {{0xff000ff8, 42}, {0xff001000, UINT64_MAX}, {0xfefffff8, UINT64_MAX}};
    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        uint64_t value = 42;
        vcpu_exit exit = {.reason = RS_EXIT_MMIO,
                          .is_write = true,
                          .address = places[i].address,
                          .size = 8,
                          .count = 1,
                          .data = (uint8_t *)&value};
        devices_access(&((bench *)*state)->devices, &exit);
        value = 0;
        exit.is_write = false;
        devices_access(&((bench *)*state)->devices, &exit);
        assert_int_equal(value, places[i].read_back);
    }
}

#define ON_BENCH(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_BENCH(unknown_ports_read_as_all_ones),
        ON_BENCH(the_divisor_is_kept_and_not_printed),
        ON_BENCH(loopback_returns_bytes_and_modem_lines),
        ON_BENCH(input_outlives_a_reset_of_the_fifo_and_a_replay),
        ON_BENCH(interrupts_come_in_order_of_priority),
        ON_BENCH(fw_cfg_counts_one_processor_and_the_ram),
        ON_BENCH(the_clock_tells_the_year_in_bcd_or_binary),
        ON_BENCH(only_the_right_values_end_the_run),
        ON_BENCH(the_test_memory_is_one_page),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
