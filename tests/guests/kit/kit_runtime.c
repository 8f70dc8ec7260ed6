/* The guest kit's runs, handlers, strings and timing, checked with its own assertions. */
#include <ringside/guest.h>

static void test_returns(void)
{
    static const guest_place places[] = {GUEST_KERNEL, GUEST_USER, GUEST_KERNEL32, GUEST_USER32};
    for (unsigned i = 0; i < 4; i++) {
        /* 64-bit mode takes the INC for a prefix. */
        guest_event seen = guest_run(places[i], GUEST_ASM32("mov eax, 41; inc eax; nop; xor ebx, ebx"));
        expect_return(seen);
        assert_equal((uint32_t)seen.rax, i < 2 ? 41 : 42);
        assert_equal(seen.cs, places[i]);
    }
}

static void test_faults(void)
{
    guest_code halt = GUEST_ASM("hlt");
    guest_event seen = guest_run(GUEST_USER, halt);
    expect_fault(seen, X86_GP, 0);
    assert(seen.has_error && seen.rip == (uintptr_t)halt && seen.ss == RS_SEL_USER_SS);

    seen = guest_run(GUEST_USER, GUEST_ASM("mov eax, 0x1234; mov [rax], al"));
    expect_fault(seen, X86_PF, X86_PF_PRESENT | X86_PF_WRITE | X86_PF_USER);
    assert_equal(seen.cr2, 0x1234);

    expect_fault(guest_run(GUEST_KERNEL, GUEST_ASM("ud2")), X86_UD, 0);
    expect_fault(guest_run(GUEST_KERNEL, GUEST_ASM("mov rsp, 0x7000000000; ud2")), X86_DF, 0);

    /* INT pushes no error code, even for a vector whose exception does. */
    seen = guest_run(GUEST_KERNEL, GUEST_ASM("int 13"));
    assert(seen.entry == X86_GP && !seen.has_error && seen.cs == GUEST_KERNEL);
}

static void test_gates(void)
{
    guest_code code = GUEST_ASM("int 0xff");
    expect_fault(guest_run(GUEST_USER, code), X86_GP, 0xff * 8 + 2);
    guest_set_gate_dpl(0xff, 3);
    expect_entry(guest_run(GUEST_USER, code), 0xff);
    guest_set_gate_dpl(0xff, 0);
    expect_fault(guest_run(GUEST_USER, code), X86_GP, 0xff * 8 + 2);
}

static void add_arguments(guest_event *event)
{
    event->rax = event->rdi + event->r15;
}

static void skip_ud2(guest_event *event)
{
    event->rip += 2;
}

static void test_handlers(void)
{
    guest_code code = GUEST_ASM("mov edi, 1; mov r15d, 2; syscall; ud2; mov edi, eax; int 0x80");
    guest_handle(GUEST_LSTAR, add_arguments);
    guest_handle(RS_VECTOR_OPEN, add_arguments);
    guest_handle(X86_UD, skip_ud2);
    guest_event user = guest_run(GUEST_USER, code), kernel = guest_run(GUEST_KERNEL, code);
    expect_return(user);
    expect_return(kernel);
    assert(user.rax == 5 && user.cs == GUEST_USER && kernel.rax == 5 && kernel.cs == GUEST_KERNEL);
    guest_handle(GUEST_LSTAR, NULL);
    expect_entry(guest_run(GUEST_USER, code), GUEST_LSTAR);
}

static void test_strings(void)
{
    static char zeros[16];
    char text[12];
    assert(memcmp(zeros, memset(text, 0, sizeof text), sizeof text) == 0);
    memcpy(text, "0123456789", 11);
    memmove(text + 1, text, 4);
    memmove(text + 5, text + 6, 4);
    assert(strcmp(text, "0012367899") == 0 && strlen(text) == 10);
    assert(strcmp("a", "ab") < 0 && strcmp("\xff", "a") > 0 && memcmp("ab", "ac", 2) < 0);
}

static void test_processor(void)
{
    guest_wrmsr(X86_MSR_KERNEL_GS_BASE, 0x123456789a);
    assert_equal(guest_rdmsr(X86_MSR_KERNEL_GS_BASE), 0x123456789a);
    assert_equal(guest_inb(RS_PORT_CONSOLE), RS_PORT_CONSOLE);
}

#define SPIN_TICKS UINT64_C(20000000)

static void spin(void)
{
    for (uint64_t start = guest_ticks(); guest_ticks() - start < SPIN_TICKS;)
        continue;
}

/* These bounds hold however slow the host is: what is subtracted was spent outside the two spins. */
static void test_timing(void)
{
    uint64_t start = guest_ticks(), one = guest_time(spin, 2), all = guest_ticks() - start;
    assert(all >= 2 * SPIN_TICKS && one <= all / 2);
    assert(one + (all - 2 * SPIN_TICKS) >= SPIN_TICKS);
}

int main(void)
{
    test_returns();
    test_faults();
    test_gates();
    test_handlers();
    test_strings();
    test_processor();
    test_timing();
    printf("passed as %s\n", guest_is_amd() ? "AMD" : "Intel");
    return 0;
}
