/*
 * The guest kit: a freestanding runtime for test guests.
 *
 * main() starts at CPL 0 in 64-bit mode with interrupts off, on the kit's own GDT, IDT, TSS and entry MSRs.
 * Its selectors are those of ringside/abi.h. What main() returns is the status of `vmm run`.
 */
#ifndef RINGSIDE_GUEST_H
#define RINGSIDE_GUEST_H

#include <ringside/abi.h>
#include <ringside/x86.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* ---- A little of the C library, at any CPL. printf lacks floating point and %n. ---- */

int printf(const char *format, ...) __attribute__((format(printf, 1, 2)));
int vprintf(const char *format, va_list arguments) __attribute__((format(printf, 1, 0)));
int puts(const char *text);
int putchar(int character);
_Noreturn void exit(int status);

void *memcpy(void *to, const void *from, size_t size);
void *memmove(void *to, const void *from, size_t size);
void *memset(void *to, int byte, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strlen(const char *text);
int strcmp(const char *left, const char *right);

/* ---- Running code elsewhere ---- */

typedef enum {
    GUEST_KERNEL = RS_SEL_KERNEL_CS,     /* CPL 0, 64-bit mode */
    GUEST_USER = RS_SEL_USER_CS,         /* CPL 3, 64-bit mode */
    GUEST_KERNEL32 = RS_SEL_KERNEL_CS32, /* CPL 0, compatibility mode */
    GUEST_USER32 = RS_SEL_USER_CS32,     /* CPL 3, compatibility mode */
} guest_place;

typedef void (*guest_code)(void);

/* A few instructions in Intel syntax, and a RET, as a guest_code: GUEST_ASM("mov eax, 1; syscall"). */
#define GUEST_ASM(text)   GUEST_ASM_FOR(".code64", text)
#define GUEST_ASM32(text) GUEST_ASM_FOR(".code32", text)
#define GUEST_ASM_FOR(mode, text)                                                                            \
    __extension__({                                                                                          \
        guest_code code_;                                                                                    \
        __asm__(".pushsection .text.guest_asm, \"ax\"; .intel_syntax noprefix; " mode "\n"                   \
                ".Lguest_asm%=: " text "\n"                                                                  \
                "ret; .code64; .att_syntax; .popsection; leaq .Lguest_asm%=(%%rip), %0"                      \
                : "=r"(code_));                                                                              \
        code_;                                                                                               \
    })

/* The ways into the kernel besides the 256 vectors. */
enum {
    GUEST_LSTAR = RS_HANDLER_LSTAR,
    GUEST_CSTAR = RS_HANDLER_CSTAR,
    GUEST_SYSENTER = RS_HANDLER_SYSENTER,
    GUEST_RETURNED = RS_HANDLER_COUNT, /* no way in: the code ran to its end */
};

/* What a handler saw. */
typedef struct {
    uint64_t cpl; /* at which the handler itself ran */
    uint64_t cr2; /* after #PF */
    uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rdi, rsi, rbp, rbx, rdx, rcx, rax;
    uint32_t entry; /* a vector, or one of the four above */
    uint32_t has_error;
    uint64_t error;
    /* The interrupted code. The kit works these out after SYSCALL; SYSENTER loses RIP and RSP, which are 0.
     */
    uint64_t rip, cs, rflags, rsp, ss;
} guest_event;

/* Runs `code` on a stack of its own until it returns or reaches an entry that has no handler. Call it from
 * CPL 0, and not from a handler or from inside another run. */
guest_event guest_run(guest_place place, guest_code code);
/* Goes there for good, as a kernel starts a process. If `code` returns, the guest exits with 0. */
_Noreturn void guest_enter(guest_place place, guest_code code);

/* `handler` gets every event of that entry, and the code then resumes as the event says. NULL removes it. */
typedef void (*guest_handler)(guest_event *event);
void guest_handle(unsigned entry, guest_handler handler);
/* Sets who may use INT with that vector. At first, vectors 3, 4 and 0x80 have DPL 3 and the others DPL 0. */
void guest_set_gate_dpl(uint8_t vector, unsigned dpl);

/* Prints "#GP(0x40a)", "vector 0x80", "LSTAR" or "a return". */
void guest_print_event(const guest_event *event);

/* ---- Assertions. One that fails prints its file and line, and exits with 1. ---- */

#define assert(condition) ((condition) ? (void)0 : guest_fail(__FILE__, __LINE__, "%s is false", #condition))
#define assert_equal(value, expected)                                                                        \
    guest_assert_equal(__FILE__, __LINE__, #value, (uint64_t)(value), (uint64_t)(expected))
/* `error` is 0 for a vector that pushes none. */
#define expect_fault(event, vector, error) guest_expect(__FILE__, __LINE__, event, vector, error)
#define expect_entry(event, entry)         guest_expect(__FILE__, __LINE__, event, entry, 0)
#define expect_return(event)               guest_expect(__FILE__, __LINE__, event, GUEST_RETURNED, 0)

_Noreturn void guest_fail(const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void guest_assert_equal(const char *file, int line, const char *what, uint64_t value, uint64_t expected);
void guest_expect(const char *file, int line, guest_event event, unsigned entry, uint64_t error);

/* ---- The processor ---- */

typedef struct {
    uint32_t eax, ebx, ecx, edx;
} guest_cpuid_leaf;

guest_cpuid_leaf guest_cpuid(uint32_t leaf, uint32_t subleaf);
/* "GenuineIntel" or "AuthenticAMD" */
const char *guest_vendor(void);
bool guest_is_amd(void);
uint64_t guest_rdmsr(uint32_t msr);
void guest_wrmsr(uint32_t msr, uint64_t value);
/* The ports are open to CPL 3. */
uint8_t guest_inb(uint16_t port);
void guest_outb(uint16_t port, uint8_t value);

/* The time-stamp counter, once all earlier instructions have finished. */
uint64_t guest_ticks(void);
/* The fewest ticks that any of `repeats` calls took, less the cost of calling and timing. At any CPL. */
uint64_t guest_time(guest_code code, unsigned repeats);

#endif
