/* Something to trace and to debug: one system call and then, as AMD, a triple fault. */
#include <ringside/guest.h>

volatile int calls;

__attribute__((naked)) static void syscall_entry(void)
{
    __asm__("incl calls(%rip); sysretq");
}

__attribute__((naked, noinline)) static void make_syscall(void)
{
    __asm__("syscall; ret");
}

__attribute__((naked, noinline)) static void lose_the_idt(void)
{
    __asm__("push $0; push $0; lidt (%rsp); ud2");
}

int main(void)
{
    guest_wrmsr(X86_MSR_LSTAR, (uintptr_t)syscall_entry);
    expect_return(guest_run(GUEST_USER, make_syscall));
    puts("called");
    if (guest_is_amd())
        lose_the_idt();
    return 6 + calls;
}
