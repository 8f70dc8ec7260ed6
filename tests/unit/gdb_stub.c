/* gdb's protocol with no KVM and no socket: framing, commands, and bad input. */
#include "gdb/stub.h"
#include "support/test.h"

#include <stdio.h>
#include <string.h>

#define MEMORY_SIZE 256

typedef struct {
    gdb_stub stub;
    uint8_t memory[MEMORY_SIZE];
    char heard[2 * PACKET_FRAMED_SIZE];
    gdb_action action;
} bench;

static size_t available(uint64_t address, size_t size)
{
    size_t left = address < MEMORY_SIZE ? MEMORY_SIZE - address : 0;
    return size < left ? size : left;
}

static size_t read_memory(void *context, uint64_t address, void *bytes, size_t size)
{
    memcpy(bytes, ((bench *)context)->memory + address % MEMORY_SIZE, available(address, size));
    return available(address, size);
}

static size_t write_memory(void *context, uint64_t address, const void *bytes, size_t size)
{
    memcpy(((bench *)context)->memory + address % MEMORY_SIZE, bytes, available(address, size));
    return available(address, size);
}

static void begin(bench *b)
{
    *b = (bench){.stub = {.bits = 64, .context = b, .read = read_memory, .write = write_memory}};
    b->stub.registers.cpu.rflags = X86_FLAG_FIXED;
}

/* Returns what the last byte brought back. */
static const char *feed(bench *b, const char *bytes)
{
    for (; *bytes; bytes++)
        b->action = gdb_stub_take(&b->stub, *bytes);
    snprintf(b->heard, sizeof b->heard, "%.*s", (int)b->stub.output_size, b->stub.output);
    return b->heard;
}

/* Returns the reply's payload. */
static const char *ask(bench *b, const char *payload)
{
    char framed[PACKET_FRAMED_SIZE];
    packet_frame(payload, framed);
    char *start = strchr(feed(b, framed), '$');
    if (!start)
        return "(silence)";
    start[strcspn(start, "#")] = '\0';
    return start + 1;
}

TEST(packets_are_checked_acknowledged_and_repeated)
{
    bench b;
    begin(&b);
    assert_string_equal(feed(&b, "+noise$Hg0#df"), "+$OK#9a");
    assert_string_equal(feed(&b, "-"), "$OK#9a");
    assert_string_equal(feed(&b, "$Hg0#00"), "-");
    assert_string_equal(feed(&b, "$cut short$Hg0#DF"), "+$OK#9a");
    assert_string_equal(ask(&b, "vMustReplyEmpty"), "");
    assert_string_equal(feed(&b, "$QStartNoAckMode#b0"), "+$OK#9a");
    assert_string_equal(feed(&b, "$Hg0#df"), "$OK#9a");
}

TEST(a_packet_that_is_too_long_does_nothing)
{
    bench b;
    begin(&b);
    feed(&b, "$");
    for (int i = 0; i < 2 * PACKET_SIZE; i++)
        feed(&b, "k");
    assert_string_equal(feed(&b, "#00"), "+$#00");
    assert_int_equal(b.action, GDB_STAY);
}

TEST(registers_are_in_gdbs_order_and_width)
{
    bench b;
    begin(&b);
    b.stub.registers.cpu.gpr[RS_RBX] = 0x1122334455667788;
    assert_string_equal(ask(&b, "p1"), "8877665544332211");
    assert_string_equal(ask(&b, "P11=ffffffff"), "OK");
    assert_int_equal(b.stub.registers.cpu.rflags, (X86_FLAGS_ALL & ~X86_FLAG_VM) | X86_FLAG_FIXED);
    assert_string_equal(ask(&b, "P12=08000000"), "E16"); /* CS */
    assert_string_equal(ask(&b, "P0=12"), "E16");
    assert_string_equal(ask(&b, "pffff"), "E16");

    char all[PACKET_SIZE];
    snprintf(all, sizeof all, "G%.4000s", ask(&b, "g"));
    all[1] = '7';
    assert_string_equal(ask(&b, all), "OK");
    assert_int_equal(b.stub.registers.cpu.gpr[RS_RAX], 0x70);

    b.stub.bits = 32;
    assert_string_equal(ask(&b, "p1"), "88776655");
    assert_string_equal(ask(&b, "P1=00000000"), "OK");
    assert_int_equal(b.stub.registers.cpu.gpr[RS_RBX], 0x1122334400000000);
}

TEST(the_description_is_whole)
{
    char xml[GDB_MAX_DESCRIPTION];
    registers_describe(64, xml);
    assert_string_equal(xml + strlen(xml) - strlen("</target>"), "</target>");
    assert_null(strpbrk(xml, "$#}*"));
}

TEST(memory_is_read_as_far_as_it_goes)
{
    bench b;
    begin(&b);
    assert_string_equal(ask(&b, "Mfe,2:aBcd"), "OK");
    assert_string_equal(ask(&b, "mfe,ffffffffffffffff"), "abcd");
    assert_string_equal(ask(&b, "m100,1"), "E0e");
    assert_string_equal(ask(&b, "M0,2:ab"), "E16");
    assert_string_equal(ask(&b, "m10000000000000000,1"), "E16");
}

TEST(breakpoints_are_a_bounded_set)
{
    bench b;
    begin(&b);
    for (unsigned i = 0; i <= GDB_MAX_BREAKPOINTS; i++) {
        char payload[32];
        snprintf(payload, sizeof payload, "Z0,%x,1", i);
        assert_string_equal(ask(&b, payload), i < GDB_MAX_BREAKPOINTS ? "OK" : "E1c");
    }
    assert_string_equal(ask(&b, "Z0,5,1"), "OK");
    assert_string_equal(ask(&b, "z0,5,1"), "OK");
    assert_string_equal(ask(&b, "z0,5,1"), "OK");
    assert_int_equal(b.stub.breakpoint_count, GDB_MAX_BREAKPOINTS - 1);
    assert_string_equal(ask(&b, "Z3,0,1"), ""); /* read watchpoints are not supported */
}

TEST(any_command_gets_one_well_formed_answer)
{
    static const char *const starts[] = {
        "g",   "G",   "p",   "P", "m", "M", "Z0,",
        "z0,", "Z2,", "z2,", "c", "S", "",  "qXfer:features:read:target.xml:"};
    static const char alphabet[] = "0000011234567890abcdeff,,,:=;x}\x80";
    uint64_t seed = 1;
    bench b;
    begin(&b);
    for (int round = 0; round < 30000; round++) {
        char payload[80] = "";
        size_t size = snprintf(payload, sizeof payload, "%s",
                               starts[next_random(&seed) % (sizeof starts / sizeof *starts)]);
        for (uint64_t more = next_random(&seed) % (round % 4 ? 6 : 40); more > 0; more--)
            payload[size++] = alphabet[next_random(&seed) % (sizeof alphabet - 1)];
        ask(&b, payload);

        packet_reader reader = {0};
        unsigned packets = 0;
        for (size_t i = 0; i < b.stub.output_size; i++)
            packets += packet_take(&reader, b.stub.output[i]) == PACKET_WHOLE;
        assert_int_equal(packets, b.action == GDB_STAY);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(packets_are_checked_acknowledged_and_repeated),
                                       cmocka_unit_test(a_packet_that_is_too_long_does_nothing),
                                       cmocka_unit_test(registers_are_in_gdbs_order_and_width),
                                       cmocka_unit_test(the_description_is_whole),
                                       cmocka_unit_test(memory_is_read_as_far_as_it_goes),
                                       cmocka_unit_test(breakpoints_are_a_bounded_set),
                                       cmocka_unit_test(any_command_gets_one_well_formed_answer)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
