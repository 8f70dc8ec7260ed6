/*
 * The host's arms timed the naive way, for scripts/check-bench: the mean of one long loop, by the wall clock.
 * It shares no code with vmm bench. Prints nanoseconds for each arm, as JSON.
 */
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define BATCH   1000
#define SECONDS 0.3

static struct timespec moment;

static double now(void)
{
    clock_gettime(CLOCK_MONOTONIC, &moment);
    return (double)moment.tv_sec + (double)moment.tv_nsec / 1e9;
}

#define TIME(before, name, statement)                                                                        \
    do {                                                                                                     \
        double start = now();                                                                                \
        long calls = 0;                                                                                      \
        for (; now() - start < SECONDS; calls += BATCH)                                                      \
            for (int i = 0; i < BATCH; i++)                                                                  \
                statement;                                                                                   \
        printf(before "\"" name "\": %f", (now() - start) * 1e9 / (double)calls);                            \
    } while (0)

int main(void)
{
    long result = 0;
    TIME("{", "host-syscall-getpid",
         __asm__ volatile("syscall"
                          : "=a"(result)
                          : "a"(SYS_getpid)
                          : "rcx", "r11"));
    TIME(",", "host-int80-getpid",
         __asm__ volatile("int $0x80"
                          : "=a"(result)
                          : "a"(20)
                          : "r8", "r9", "r10", "r11"));
    TIME(",", "host-libc-getpid", getpid());
    TIME(",", "host-syscall-getppid", getppid());
    TIME(",", "host-vdso-clock", clock_gettime(CLOCK_MONOTONIC, &moment));
    TIME(",", "host-syscall-clock", syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &moment));
    puts("}");
    return result != getpid();
}
