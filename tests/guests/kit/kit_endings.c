/* Each way in which a kit guest can end. The test picks one by changing the digit in `choice`. */
#include <ringside/guest.h>

static const volatile char choice[] = "ending=0";

static void nest(void)
{
    guest_run(GUEST_USER, GUEST_ASM("nop"));
}

int main(void)
{
    unsigned ending = choice[7] - '0';
    assert(ending != 1);
    assert_equal(ending == 2 ? 0x2a : 7, 7);
    if (ending == 3)
        expect_fault(guest_run(GUEST_USER, GUEST_ASM("int 0x81")), X86_GP, 0x402);
    if (ending == 4)
        expect_fault(guest_run(GUEST_USER, GUEST_ASM("nop")), X86_UD, 0);
    if (ending == 5)
        __asm__ volatile("movb %al, 0x70000000");
    if (ending == 6)
        guest_enter(GUEST_USER, GUEST_ASM("int 0x80"));
    if (ending == 7)
        guest_run(GUEST_KERNEL, nest);
    return ending == 8 ? -1 : 42;
}
