/* Whole sessions in gdb's protocol, on each host. tools/gdb.sh has the real gdb, which a lab lacks. */
#include "gdb/gdb.h"
#include "gdb/packet.h"
#include "support/test.h"

#include <netinet/in.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    rs_machine *machine;
    gdb_link link;
    rs_result result;
    rs_error error;
    bool ran;
    pthread_t thread;
    int client;
    packet_reader reader;
} session;

static void *serve(void *context)
{
    session *s = context;
    s->ran = gdb_run(&s->link, 64, s->machine, &(rs_run_options){.timeout = 60}, &s->result, &s->error);
    return NULL;
}

static void begin(session *s, rs_vendor vendor, unsigned cpl, const char *hex)
{
    *s = (session){.machine = machine_for((rs_config){.vendor = vendor}),
                   .client = socket(AF_INET, SOCK_STREAM, 0)};
    load_code(s->machine, hex, (rs_boot){.cpl = cpl});
    assert_ok(link_listen(&s->link, 0, &s->error), s->error);
    struct sockaddr_in to = {AF_INET, htons(s->link.port), {htonl(INADDR_LOOPBACK)}, {0}};
    assert_int_equal(connect(s->client, (struct sockaddr *)&to, sizeof to), 0);
    assert_ok(link_accept(&s->link, &s->error), s->error);
    assert_int_equal(pthread_create(&s->thread, NULL, serve, s), 0);
}

static void say(session *s, const char *payload)
{
    char framed[PACKET_FRAMED_SIZE];
    size_t size = packet_frame(payload, framed);
    assert_int_equal(write(s->client, framed, size), size);
}

/* Skips text for gdb's console. */
static const char *hear(session *s)
{
    char byte = 0;
    do
        assert_int_equal(read(s->client, &byte, 1), 1);
    while (packet_take(&s->reader, byte) != PACKET_WHOLE ||
           (s->reader.payload[0] == 'O' && s->reader.payload[1] != 'K'));
    return s->reader.payload;
}

#define assert_reply(s, payload, reply) assert_string_equal((say(s, payload), hear(s)), reply)

static int end(session *s)
{
    close(s->client);
    pthread_join(s->thread, NULL);
    assert_ok(s->ran, s->error);
    rs_destroy(s->machine);
    return s->result.status;
}

#define READ_RIP "p10"
#define READ_CS  "p12"

TEST(a_step_over_syscall_lands_in_its_handler)
{
    for (rs_vendor vendor = RS_VENDOR_INTEL; vendor <= RS_VENDOR_AMD; vendor++) {
        session s;
        begin(&s, vendor, 3, "90 90 90 0f05");
        assert_reply(&s, "Z0,100002,1", "OK");
        assert_reply(&s, "c", "T05swbreak:;");
        assert_reply(&s, "m100002,1", "90");
        assert_reply(&s, "s", "T05");
        assert_reply(&s, READ_RIP, "0300100000000000");
        assert_reply(&s, "s", "T05");
        assert_reply(&s, READ_RIP, "0064000000000000");
        assert_reply(&s, READ_CS, "10000000");
        assert_reply(&s, "c", "W00");
        assert_int_equal(end(&s), 0);
    }
}

TEST(a_fault_stops_at_its_instruction_and_can_be_skipped)
{
    session s;
    begin(&s, RS_VENDOR_AMD, 3, "90 0f34 b007 e6f4");
    assert_reply(&s, "c", "T04");
    assert_reply(&s, READ_RIP, "0100100000000000");
    assert_reply(&s, READ_CS, "33000000");
    assert_reply(&s, "c100003", "W07");
    assert_int_equal(end(&s), 7);
}

TEST(a_triple_fault_stops_at_its_first_fault)
{
    for (rs_vendor vendor = RS_VENDOR_INTEL; vendor <= RS_VENDOR_AMD; vendor++) {
        session s;
        begin(&s, vendor, 0, "6a00 6a00 0f011c24 f7f1");
        assert_reply(&s, "c", "T08");
        assert_reply(&s, READ_RIP, "0800100000000000");
        assert_reply(&s, "C08", "X06");
        assert_int_equal(end(&s), RS_STATUS_TRIPLE_FAULT);
    }
}

TEST(ctrl_c_stops_a_loop_and_a_watchpoint_a_store)
{
    session s;
    begin(&s, RS_VENDOR_HOST, 3, "90 fe042500002000 ebfe");
    assert_reply(&s, "Z2,200000,1", "OK");
    assert_reply(&s, "c", "T05watch:200000;");
    assert_reply(&s, "z2,200000,1", "OK");
    say(&s, "c");
    usleep(100000);
    assert_int_equal(write(s.client, "\3", 1), 1);
    assert_string_equal(hear(&s), "T02");
    assert_reply(&s, READ_RIP, "0800100000000000");
    assert_reply(&s, "vKill;1", "OK");
    assert_int_equal(end(&s), 137);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_step_over_syscall_lands_in_its_handler),
                                       cmocka_unit_test(a_fault_stops_at_its_instruction_and_can_be_skipped),
                                       cmocka_unit_test(a_triple_fault_stops_at_its_first_fault),
                                       cmocka_unit_test(ctrl_c_stops_a_loop_and_a_watchpoint_a_store)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
