/*
 * A kernel that works as AMD and dies as Intel: its 32-bit processes make their system calls with SYSCALL.
 *
 * In compatibility mode AMD sends SYSCALL to CSTAR, and Intel raises #UD. SYSENTER is the other way round, so
 * a kernel must choose by CPUID where it runs, or use INT 0x80, which works on both.
 */
#include <ringside/guest.h>

static void system_call(guest_event *event)
{
    printf("kernel: system call %u from a 32-bit process\n", (uint32_t)event->rax);
}

int main(void)
{
    guest_handle(GUEST_CSTAR, system_call);
    puts("kernel: starting a 32-bit process");
    guest_enter(GUEST_USER32, GUEST_ASM32("mov eax, 20; syscall"));
}
