/* In long mode, Intel dispatches SYSENTER and AMD raises #UD. */
#include <ringside/guest.h>

int main(void)
{
    guest_event seen = guest_run(GUEST_USER, GUEST_ASM("sysenter"));
    expect_entry(seen, guest_is_amd() ? X86_UD : GUEST_SYSENTER);
    printf("SYSENTER is right for %s\n", guest_vendor());
    return 0;
}
