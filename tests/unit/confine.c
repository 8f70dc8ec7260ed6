/* What the seccomp filters forbid, tried in a child process. */
#include "cli/confine.h"
#include "support/test.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    READS_FILES = 1,
    WRITES_FILES = 2,
    MAKES_SOCKETS = 4,
    RUNS_PROGRAMS = 8,
    MAPS_CODE = 16,
    TYPES_ON_TERMINAL = 32,
};

static int was_let_through(long result, int what)
{
    return result < 0 && errno == EPERM ? 0 : what;
}

/* Each call is harmless, and fails in some other way if the filter lets it through. */
static int allowed_under(confinement level)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        rs_error error;
        if (!cli_confine(level, &error))
            abort();
        _exit(was_let_through(open("", O_RDONLY), READS_FILES) |
              was_let_through(open("", O_RDONLY | O_CREAT, 0), WRITES_FILES) |
              was_let_through(open("", O_RDWR), WRITES_FILES) |
              was_let_through(socket(-1, 0, 0), MAKES_SOCKETS) |
              was_let_through(execl("", "", NULL), RUNS_PROGRAMS) |
              was_let_through(mprotect(NULL, 0, PROT_EXEC), MAPS_CODE) |
              was_let_through(ioctl(-1, TIOCSTI, ""), TYPES_ON_TERMINAL));
    }
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    return WEXITSTATUS(status);
}

#ifdef __SANITIZE_ADDRESS__
#define FOR_THE_LEAK_CHECK (READS_FILES | WRITES_FILES)
#else
#define FOR_THE_LEAK_CHECK 0
#endif

TEST(one_guest_may_open_nothing)
{
    assert_int_equal(allowed_under(CONFINE_ONE_GUEST), FOR_THE_LEAK_CHECK);
}

TEST(many_guests_may_open_only_to_read)
{
    assert_int_equal(allowed_under(CONFINE_MANY_GUESTS), READS_FILES | FOR_THE_LEAK_CHECK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_guest_may_open_nothing),
        cmocka_unit_test(many_guests_may_open_only_to_read),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
