/* The rules of the seccomp filters, and the program that compiles them into C when vmm is built. */
#include "cli/confine.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/kvm.h>
#include <linux/sched.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#define BINARY_TREE     2
#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

static const char *const plain[] = {
    "read",
    "pread64",
    "write",
    "writev",
    "recvfrom",
    "sendto",
    "shutdown",
    "lseek",
    "ftruncate",
    "fstat",
    "newfstatat",
    "poll",
    "ppoll",
    "close",
    "munmap",
    "mremap",
    "madvise",
    "brk",
    "futex",
    "getrandom",
    "sysinfo",
    "getpid",
    "gettid",
    "clock_gettime",
    "clock_nanosleep",
    "timer_create",
    "timer_settime",
    "timer_delete",
    "rt_sigaction",
    "rt_sigprocmask",
    "rt_sigreturn",
    "restart_syscall",
    "sched_yield",
    "sched_getaffinity",
    "exit",
    "exit_group",
};

static const char *const for_many[] = {"access", "set_robust_list",   "rseq",       "wait4",
                                       "pipe2",  "sched_setaffinity", "getdents64", "prlimit64"};

/* A call that is allowed when one argument, under a mask, has one value. */
static const struct {
    const char *name;
    unsigned argument;
    uint64_t mask, value;
    confinement from;
} limited[] = {
    {"ioctl", 1, 0xff00, KVMIO << 8, CONFINE_ONE_GUEST},
    {"ioctl", 1, UINT32_MAX, TCGETS, CONFINE_ONE_GUEST},
    {"ioctl", 1, UINT32_MAX, TIOCGWINSZ, CONFINE_ONE_GUEST},
    {"ioctl", 1, UINT32_MAX, TIOCGPGRP, CONFINE_ONE_GUEST},
    {"ioctl", 1, UINT32_MAX, FIONREAD, CONFINE_ONE_GUEST},
    {"mmap", 2, PROT_EXEC, 0, CONFINE_ONE_GUEST},
    {"mprotect", 2, PROT_EXEC, 0, CONFINE_ONE_GUEST},
    {"openat", 2, O_CREAT | O_TRUNC | O_ACCMODE, 0, CONFINE_MANY_GUESTS},
    {"clone", 0, CLONE_NEWNS | CLONE_NEWUSER | CLONE_NEWPID | CLONE_NEWNET, 0, CONFINE_MANY_GUESTS},
};

static int allow_all(scmp_filter_ctx filter, const char *const *names, size_t count)
{
    int failed = 0;
    for (size_t i = 0; i < count; i++)
        failed |= seccomp_rule_add(filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(names[i]), 0);
    return failed;
}

static int add_rules(scmp_filter_ctx filter, confinement level)
{
    int failed = allow_all(filter, plain, COUNT_OF(plain));
    if (level == CONFINE_MANY_GUESTS)
        failed |= allow_all(filter, for_many, COUNT_OF(for_many));
    for (size_t i = 0; i < COUNT_OF(limited); i++)
        if (level >= limited[i].from)
            failed |= seccomp_rule_add(
                filter, SCMP_ACT_ALLOW, seccomp_syscall_resolve_name(limited[i].name), 1,
                SCMP_CMP(limited[i].argument, SCMP_CMP_MASKED_EQ, limited[i].mask, limited[i].value));
#ifdef __SANITIZE_ADDRESS__
    /* The leak check stops the process from a child of its own. */
    static const char *const for_sanitizer[] = {
        "clone",       "ptrace",   "prctl",      "open",     "openat", "wait4",     "getppid",
        "sigaltstack", "getdents", "getdents64", "readlink", "stat",   "prlimit64", "getuid"};
    failed |= allow_all(filter, for_sanitizer, COUNT_OF(for_sanitizer));
#endif
    /* The flags of clone3 cannot be checked, and libc falls back to clone. */
    failed |= seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0);
    /* The kernel runs a new filter on every call number, so a tree is installed sooner than a list. */
    return failed | seccomp_attr_set(filter, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE);
}

static bool print_program(confinement level)
{
    scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
    FILE *compiled = tmpfile();
    bool made = filter && compiled && add_rules(filter, level) == 0 &&
                seccomp_export_bpf(filter, fileno(compiled)) == 0 && fseek(compiled, 0, SEEK_SET) == 0;
    unsigned count = 0;
    puts("    {.filter = (struct sock_filter[]){");
    for (struct sock_filter op; made && fread(&op, sizeof op, 1, compiled) == 1; count++)
        printf("        {%#x, %u, %u, %#x},\n", op.code, op.jt, op.jf, op.k);
    printf("    }, .len = %u},\n", count);
    seccomp_release(filter);
    if (compiled)
        fclose(compiled);
    return made;
}

int main(void)
{
    bool made = true;
    puts("#include <linux/filter.h>\nconst struct sock_fprog confine_programs[] = {");
    for (confinement level = 0; level < CONFINEMENTS; level++)
        made &= print_program(level);
    puts("};");
    return made && fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
