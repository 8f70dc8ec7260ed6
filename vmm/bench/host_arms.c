/* The host's arms: loops of real system calls, which need no KVM. */
#include "bench/arms.h"

#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define IA32_GETPID 20

/* Defines a loop in which `call` must give `expected` each time. */
#define HOST_LOOP(name, call)                                                                                \
    static bool name(uint32_t calls, int expected)                                                           \
    {                                                                                                        \
        long wrong = 0;                                                                                      \
        while (calls-- > 0)                                                                                  \
            wrong |= (call) ^ expected;                                                                      \
        return wrong == 0;                                                                                   \
    }

static inline long by_syscall(long number, long first, void *second)
{
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second) : "rcx", "r11", "memory");
    return number;
}

/* Before Linux 4.17 this entry cleared R8 to R11. */
static inline long by_int80(long number)
{
    __asm__ volatile("int $0x80" : "+a"(number) : : "r8", "r9", "r10", "r11", "memory");
    return number;
}

static inline long by_sysenter(long number)
{
    __asm__ volatile("sysenter" : "+a"(number) : : "rcx", "rdx", "r8", "r9", "r10", "r11", "memory");
    return number;
}

static struct timespec now;

HOST_LOOP(syscall_getpid, by_syscall(SYS_getpid, 0, NULL))
HOST_LOOP(int80_getpid, by_int80(IA32_GETPID))
HOST_LOOP(libc_getpid, getpid())
HOST_LOOP(syscall_getppid, by_syscall(SYS_getppid, 0, NULL))
HOST_LOOP(sysenter_getpid, by_sysenter(IA32_GETPID))
HOST_LOOP(syscall_clock, by_syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now))
HOST_LOOP(vdso_clock, clock_gettime(CLOCK_MONOTONIC, &now))

static const bench_proof pid = {"every call returned the right pid", NULL},
                         success = {"every call returned success", NULL};

const bench_arm bench_host_arms[] = {
    {"host-syscall-getpid", "getpid by SYSCALL", GROUP_HOST, &pid, .host_loop = syscall_getpid,
     .host_expects = getpid},
    {"host-int80-getpid", "getpid by INT 0x80", GROUP_HOST, &pid, .host_loop = int80_getpid,
     .host_expects = getpid},
    {"host-libc-getpid", "getpid through libc", GROUP_HOST, &pid, .host_loop = libc_getpid,
     .host_expects = getpid},
    {"host-syscall-getppid", "getppid by SYSCALL", GROUP_HOST, &pid, .host_loop = syscall_getppid,
     .host_expects = getppid},
    {"host-sysenter", "what SYSENTER does in a 64-bit process", GROUP_HOST, &pid,
     .host_loop = sysenter_getpid, .host_expects = getpid, .is_untimed = true},
    {"host-vdso-clock", "clock_gettime through the vDSO", GROUP_HOST_CLOCK, &success,
     .host_loop = vdso_clock},
    {"host-syscall-clock", "clock_gettime by SYSCALL", GROUP_HOST_CLOCK, &success,
     .host_loop = syscall_clock},
    {0},
};
