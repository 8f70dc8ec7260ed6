/* The child process that times the host's arms, each when it is asked to. */
#include "bench/attempt.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

typedef struct {
    uint32_t arm, calls;
} request;

static bool call(const bench_arm *arm, uint32_t calls, uint64_t *ticks)
{
    int expected = arm->host_expects ? arm->host_expects() : 0;
    uint64_t start = bench_ticks();
    bool right = arm->host_loop(calls, expected);
    *ticks = bench_ticks() - start;
    return right;
}

/* A signal that is caught leaves no line in the kernel's log. SYSENTER loses the stack, so it has another. */
static void exit_on_faults(void)
{
    static char stack[1 << 16];
    struct sigaction action = {.sa_handler = _exit, .sa_flags = SA_ONSTACK};
    prctl(PR_SET_DUMPABLE, 0);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    sigaction(SIGILL, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGBUS, &action, NULL);
}

static const char *explain_signal(const bench_arm *arm, int signal)
{
    if (signal == SIGSYS)
        return "a seccomp filter that vmm inherited forbids it";
    if (signal == SIGILL)
        return "the processor raises #UD for it in 64-bit mode";
    return arm->is_untimed ? "it does not come back: Linux takes the caller for a 32-bit program"
                           : "this kernel has no IA32 emulation, or has it turned off";
}

static void time_arm(const bench_arm *arm, uint32_t calls, bench_attempt *attempt)
{
    bench_sample *sample = &attempt->sample;
    bool right = call(arm, calls / 8 + 1, sample->ticks);
    for (; right && bench_wants_timing(sample); sample->count++) {
        right = call(arm, calls, &sample->ticks[sample->count]);
        uint64_t start = bench_ticks();
        for (uint32_t left = calls; left > 0; left--)
            __asm__ volatile("");
        sample->baseline[sample->count] = bench_ticks() - start;
    }
    if (!right)
        bench_give_up(&attempt->failure, "unproven", "it ran, but it is not true that %s", arm->proof->claim);
}

/* A new process can be spared if the arm kills it, and no one process's luck with memory layout decides a
 * time. */
static void attempt_in_child(const bench_arm *arm, uint32_t calls, bench_attempt *shared)
{
    bench_failure *failure = &shared->failure;
    int status = 0;
    pid_t child = fork();
    if (child == 0) {
        exit_on_faults();
        if (arm->is_untimed)
            call(arm, 1, shared->sample.ticks);
        else
            time_arm(arm, calls, shared);
        _exit(0);
    }
    if (child < 0 || waitpid(child, &status, 0) < 0) {
        bench_give_up(failure, "unavailable", "cannot start a process to try it in: %s", strerror(errno));
        return;
    }
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
    char name[16] = "SIG";
    if (signal)
        bench_give_up(failure, strncat(name, sigabbrev_np(signal) ? sigabbrev_np(signal) : "NAL", 8), "%s",
                      explain_signal(arm, signal));
    else if (arm->is_untimed)
        bench_give_up(failure, "returned", "it came back, which no 64-bit program can rely on");
    failure->is_decided = true;
}

static void serve(int socket)
{
    bench_attempt *shared =
        mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    signal(SIGCHLD, SIG_DFL);
    for (request asked; shared != MAP_FAILED && recv(socket, &asked, sizeof asked, 0) == sizeof asked;) {
        *shared = (bench_attempt){0};
        attempt_in_child(&bench_host_arms[asked.arm], asked.calls, shared);
        send(socket, shared, sizeof *shared, MSG_NOSIGNAL);
    }
}

bool bench_worker_start(bench_worker *worker, rs_error *error)
{
    int ends[2];
    *worker = (bench_worker){0};
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
        return rs_fail(error, "cannot make a socket for the host's arms: %s", strerror(errno));
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1]);
        _exit(0);
    }
    if (pid < 0) {
        rs_fail(error, "cannot start a process for the host's arms: %s", strerror(errno));
        close(ends[0]);
    } else {
        *worker = (bench_worker){pid, ends[0]};
    }
    close(ends[1]);
    return pid > 0;
}

void bench_worker_stop(bench_worker *worker)
{
    if (worker->pid > 0) {
        close(worker->socket);
        waitpid(worker->pid, NULL, 0);
    }
    *worker = (bench_worker){0};
}

bool bench_try_host(const bench_worker *worker, const bench_arm *arm, bench_shape shape,
                    bench_attempt *attempt, rs_error *error)
{
    request asked = {arm - bench_host_arms, shape.passes};
    return (send(worker->socket, &asked, sizeof asked, MSG_NOSIGNAL) == sizeof asked &&
            recv(worker->socket, attempt, sizeof *attempt, 0) == sizeof *attempt) ||
           rs_fail(error, "the process that times the host's arms ended during %s", arm->name);
}
