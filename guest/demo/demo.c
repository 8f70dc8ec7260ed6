/* The demo: tries four ways into the kernel from ring 3, and prints what its own handlers saw. */
#include <ringside/guest.h>

void try_syscall(void), try_open_gate(void), try_closed_gate(void), try_sysenter(void);

static const struct {
    const char *name;
    guest_code code;
} attempts[] = {
    {.name = "SYSCALL", .code = try_syscall},
    {.name = "INT 0x80 (DPL 3 gate)", .code = try_open_gate},
    {.name = "INT 0x81 (DPL 0 gate)", .code = try_closed_gate},
    {.name = "SYSENTER", .code = try_sysenter},
};

int main(void)
{
    printf("CPUID says %s. From ring 3, in 64-bit mode:\n", guest_vendor());
    for (size_t i = 0; i < sizeof attempts / sizeof *attempts; i++) {
        guest_event seen = guest_run(GUEST_USER, attempts[i].code);
        bool faulted = seen.entry < X86_EXCEPTIONS;
        printf("  %-22s %s ", attempts[i].name, faulted ? "faulted with" : "dispatched to");
        guest_print_event(&seen);
        if (!faulted)
            printf(", at CPL %lu", seen.cpl);
        putchar('\n');
    }
    return 0;
}
