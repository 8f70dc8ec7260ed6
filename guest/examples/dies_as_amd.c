/*
 * A kernel that works as Intel and dies as AMD: it leaves the RPL of STAR's user selector at 0.
 *
 * SYSRET loads SS with STAR[63:48] + 8. Intel forces that selector's RPL to 3, and AMD leaves it as written.
 * The process runs on regardless, until an interrupt saves its SS and the IRETQ back refuses it: #GP(0x28).
 */
#include <ringside/guest.h>

#define USER_SELECTORS (RS_SEL_USER_CS32 & ~3) /* the bug; the fix is RS_SEL_USER_CS32, with its RPL of 3 */
#define TIMER_VECTOR   0x20

/* The only system call does nothing. */
__attribute__((naked)) static void syscall_entry(void)
{
    __asm__("sysretq");
}

static void timer_interrupt(guest_event *event)
{
    printf("kernel: interrupt from CS %#lx, SS %#lx\n", event->cs, event->ss);
}

static void process(void)
{
    __asm__ volatile("syscall" : : : "rcx", "r11", "memory");
    puts("user: back from a system call");
    /* INT stands in for a timer, so that the interrupt always comes here. */
    __asm__ volatile("int %0" : : "i"(TIMER_VECTOR) : "memory");
    puts("user: back from an interrupt");
}

int main(void)
{
    guest_wrmsr(X86_MSR_STAR, (uint64_t)USER_SELECTORS << 48 | (uint64_t)RS_SEL_KERNEL_CS << 32);
    guest_wrmsr(X86_MSR_LSTAR, (uintptr_t)syscall_entry);
    guest_handle(TIMER_VECTOR, timer_interrupt);
    guest_set_gate_dpl(TIMER_VECTOR, 3);
    guest_enter(GUEST_USER, process);
}
