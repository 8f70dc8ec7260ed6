/* The guest's arms: which pieces of the kernel each is made of, and how it proves that it ran. */
#include "bench/arms.h"

#include <linux/kvm_para.h>
#include <string.h>

#define MAX_SNIPPET  (64 << 10)
#define PAT_AT_RESET 0x00070406 /* each half */
#define IF           X86_FLAG_IF
#define IOPL_3       X86_FLAG_IOPL

extern const bench_piece bench_call_setup, bench_call, bench_syscall, bench_sysret64, bench_sysret32,
    bench_syscall_iret64, bench_syscall_iret32, bench_sysenter_setup, bench_sysenter, bench_sysexit64,
    bench_sysexit32, bench_int80, bench_iret, bench_gate_setup, bench_gate, bench_far_return, bench_divide,
    bench_skip_divide, bench_cpuid, bench_vmcall, bench_vmmcall, bench_rdmsr_setup, bench_rdmsr, bench_port,
    bench_mmio_setup, bench_mmio, bench_halt, bench_syscall_and_touch, bench_getppid_plain,
    bench_getppid_exempt, bench_getppid_isolated, bench_getppid_pcid, bench_cli, bench_sti, bench_popf_same,
    bench_popf_change, bench_clock_setup, bench_clock, bench_clock_handler;

const bench_group bench_groups[GROUP_COUNT] = {
    [GROUP_ENTRY] = {"entry", "Entering the kernel from 64-bit mode", "syscall-sysret"},
    [GROUP_COMPAT] = {"compat", "Entering the kernel from compatibility mode", "syscall-sysret"},
    [GROUP_EXIT] = {"exit", "Leaving the guest", "syscall-sysret"},
    [GROUP_PTI] = {"pti", "Page-table isolation: getppid", "pti-off-boot"},
    [GROUP_PTI_PAGES] = {"tlb", "Page-table isolation: getppid and a working set", "tlb-off-boot"},
    [GROUP_FLAGS] = {"flags", "The interrupt flag", "cli-cpl0"},
    [GROUP_CLOCK] = {"clock", "The guest's clock", "clock-shared-page"},
    [GROUP_SNIPPET] = {"snippet", "Your code", NULL},
    [GROUP_HOST] = {"host", "The host's system calls", "host-syscall-getpid"},
    [GROUP_HOST_CLOCK] = {"host-clock", "The host's clock", "host-vdso-clock"},
};

static bool all_counted(const bench_evidence *e)
{
    return e->counted == e->iterations;
}

static bool names_vendor(const bench_evidence *e)
{
    uint32_t leaf[4];
    rs_cpuid(e->machine, 0, 0, leaf);
    return e->result->cpu.gpr[RS_RBX] == leaf[1];
}

static bool was_refused(const bench_evidence *e)
{
    return (int32_t)e->mailbox->saved_ax == -KVM_ENOSYS;
}

static bool read_pat(const bench_evidence *e)
{
    return e->mailbox->saved_ax == PAT_AT_RESET && e->mailbox->saved_dx == PAT_AT_RESET;
}

/* The one port write that ends the run is counted too. */
static bool all_reached_vmm(const bench_evidence *e)
{
    const uint64_t *exits = e->result->exits;
    return exits[RS_EXIT_IO] + exits[RS_EXIT_MMIO] + exits[RS_EXIT_HLT] > e->iterations;
}

static bool left_flags(const bench_evidence *e)
{
    const rs_cpu *cpu = &e->result->cpu;
    return ((cpu->rflags ^ cpu->gpr[RS_RBX]) & (X86_FLAG_IF | X86_FLAG_DF)) == 0;
}

static const bench_proof counted = {"every call was counted", all_counted},
                         vendor = {"CPUID named the vendor", names_vendor},
                         enosys = {"the hypercall returned KVM_ENOSYS", was_refused},
                         pat = {"the MSR read as it does after a reset", read_pat},
                         reached = {"every exit reached the VMM", all_reached_vmm},
                         flags = {"the flags were left as written", left_flags},
                         passes = {"every pass of the loop was counted", NULL};

/* clang-format off */
#define USER(in_mode, ...) .proof = &counted, .program = {.cpl = 3, .mode = RS_MODE_##in_mode, __VA_ARGS__}

/* The same ways in, from each of the two modes. */
#define ENTRY_ARMS(prefix, in_group, in_mode, syscall_door, bits) \
    {prefix "call", "CALL through a register and RET: the floor", in_group, \
     USER(in_mode, .setup = &bench_call_setup, .body = &bench_call)}, \
    {prefix "syscall-sysret", "SYSCALL and SYSRET", in_group, \
     USER(in_mode, .body = &bench_syscall, .handlers = {{syscall_door, &bench_sysret##bits}})}, \
    {prefix "syscall-iret", "SYSCALL, and IRET through a frame that the handler builds", in_group, \
     USER(in_mode, .body = &bench_syscall, .handlers = {{syscall_door, &bench_syscall_iret##bits}})}, \
    {prefix "sysenter-sysexit", "SYSENTER and SYSEXIT", in_group, \
     USER(in_mode, .setup = &bench_sysenter_setup, .body = &bench_sysenter, .never_unrolled = true, \
          .handlers = {{RS_HANDLER_SYSENTER, &bench_sysexit##bits}})}, \
    {prefix "int80-iret", "INT 0x80 and IRET", in_group, \
     USER(in_mode, .body = &bench_int80, .handlers = {{RS_VECTOR_OPEN, &bench_iret}})}, \
    {prefix "call-gate", "a far CALL through a gate and a far RET", in_group, \
     USER(in_mode, .setup = &bench_gate_setup, .body = &bench_gate, \
          .handlers = {{RS_HANDLER_CALL_GATE, &bench_far_return}})}, \
    {prefix "exception-iret", "a division by zero and IRET", in_group, \
     USER(in_mode, .body = &bench_divide, .handlers = {{X86_DE, &bench_skip_divide}})}

#define GETPPID(with_body, handler, with_tables) \
    USER(64, .body = &with_body, .handlers = {{RS_HANDLER_LSTAR, &handler}}, .tables = with_tables)

#define PTI_ARMS(prefix, in_group, with_body) \
    {prefix "off-boot", "the kernel has no isolation code", in_group, \
     GETPPID(with_body, bench_getppid_plain, TABLES_SHARED)}, \
    {prefix "off-process", "the kernel tests a flag and exempts this process", in_group, \
     GETPPID(with_body, bench_getppid_exempt, TABLES_SHARED)}, \
    {prefix "on", "CR3 is switched both ways, which flushes the TLB", in_group, \
     GETPPID(with_body, bench_getppid_isolated, TABLES_ISOLATED)}, \
    {prefix "on-pcid", "CR3 is switched both ways, and PCIDs keep the TLB", in_group, \
     GETPPID(with_body, bench_getppid_pcid, TABLES_ISOLATED_PCID)}

#define FLAG_ARMS(level, iopl, where) \
    {"cli-cpl" #level, "CLI " where, GROUP_FLAGS, .proof = &flags, \
     .program = {.cpl = level, .body = &bench_cli, .flags = iopl | IF}}, \
    {"sti-cpl" #level, "STI " where, GROUP_FLAGS, .proof = &flags, \
     .program = {.cpl = level, .body = &bench_sti, .flags = iopl, .rbx = IF}}, \
    {"popf-same-cpl" #level, "PUSH, and a POPF that keeps IF, " where, GROUP_FLAGS, .proof = &flags, \
     .program = {.cpl = level, .body = &bench_popf_same, .flags = iopl | IF, .rbx = iopl | IF | X86_FLAG_DF}}, \
    {"popf-change-cpl" #level, "XOR, PUSH, and a POPF that changes IF, " where, GROUP_FLAGS, .proof = &flags, \
     .program = {.cpl = level, .body = &bench_popf_change, .flags = iopl | IF, .rbx = iopl | IF}}

const bench_arm bench_guest_arms[] = {
    ENTRY_ARMS("", GROUP_ENTRY, 64, RS_HANDLER_LSTAR, 64),
    ENTRY_ARMS("compat-", GROUP_COMPAT, COMPAT, RS_HANDLER_CSTAR, 32),

    {"exit-cpuid", "CPUID, handled in KVM", GROUP_EXIT, .proof = &vendor,
     .program = {.body = &bench_cpuid}},
    {"exit-vmcall", "Intel's hypercall, handled in KVM", GROUP_EXIT, .proof = &enosys,
     .program = {.body = &bench_vmcall}},
    {"exit-vmmcall", "AMD's hypercall, handled in KVM", GROUP_EXIT, .proof = &enosys,
     .program = {.body = &bench_vmmcall}},
    {"exit-rdmsr", "RDMSR of IA32_PAT, handled in KVM", GROUP_EXIT, .proof = &pat,
     .program = {.setup = &bench_rdmsr_setup, .body = &bench_rdmsr}},
    {"exit-port-io", "OUT, handled in user space", GROUP_EXIT, .proof = &reached,
     .program = {.body = &bench_port}},
    {"exit-mmio", "a store to MMIO, handled in user space", GROUP_EXIT, .proof = &reached,
     .program = {.setup = &bench_mmio_setup, .body = &bench_mmio}},
    {"exit-hlt", "HLT, handled in user space", GROUP_EXIT, .proof = &reached,
     .program = {.body = &bench_halt, .halts = true}},

    PTI_ARMS("pti-", GROUP_PTI, bench_syscall),
    PTI_ARMS("tlb-", GROUP_PTI_PAGES, bench_syscall_and_touch),
    FLAG_ARMS(0, 0, "at CPL 0"),
    FLAG_ARMS(3, IOPL_3, "at CPL 3 with IOPL 3"),

    {"clock-shared-page", "the clock, read at CPL 3 from a shared page", GROUP_CLOCK,
     USER(64, .setup = &bench_clock_setup, .body = &bench_clock)},
    {"clock-syscall", "the same code behind SYSCALL", GROUP_CLOCK,
     USER(64, .setup = &bench_clock_setup, .body = &bench_syscall,
          .handlers = {{RS_HANDLER_LSTAR, &bench_clock_handler}})},
    {0},
};
/* clang-format on */

/* Code that stops in the middle of an instruction would swallow what the frame puts after it. */
static bool is_cut_short(const bench_piece *code, unsigned bits)
{
    size_t at = 0;
    while (at < code->size) {
        uint8_t padded[RS_MAX_INSTRUCTION];
        rs_text text;
        memset(padded, 0xc0, sizeof padded);
        memcpy(padded, code->bytes + at, code->size - at < sizeof padded ? code->size - at : sizeof padded);
        size_t length = rs_disassemble(padded, sizeof padded, bits, at, &text);
        bool data_may_follow = strncmp(text.text, "jmp", 3) == 0 || strncmp(text.text, "call", 4) == 0;
        if (length == 0 || (data_may_follow && at + length <= code->size))
            return false;
        at += length;
    }
    return at > code->size;
}

static bool check_piece(const char *what, const bench_piece *code, rs_mode mode, rs_error *error)
{
    if (code->size > MAX_SNIPPET)
        return rs_fail(error, "the %s is longer than the limit of %d KiB; put a loop in it", what,
                       MAX_SNIPPET >> 10);
    return !is_cut_short(code, mode == RS_MODE_64 ? 64 : 32) ||
           rs_fail(error, "the %s ends in the middle of an instruction; add the missing bytes", what);
}

bool bench_snippet_arm(const bench_piece *setup, const bench_piece *body, unsigned cpl, rs_mode mode,
                       bench_arm *arm, rs_error *error)
{
    *arm = (bench_arm){
        "snippet", "your code", GROUP_SNIPPET, .proof = &passes,
        .program = {.cpl = cpl, .mode = mode, .setup = setup, .body = body, .owns_registers = true}};
    arm->program.handlers[0].door = RS_VECTOR_OPEN;
    arm->program.handlers[0].code = &bench_iret;
    /* SYSRET can only return to CPL 3. */
    if (cpl == 3) {
        arm->program.handlers[1].door = mode == RS_MODE_64 ? RS_HANDLER_LSTAR : RS_HANDLER_CSTAR;
        arm->program.handlers[1].code = mode == RS_MODE_64 ? &bench_sysret64 : &bench_sysret32;
    }
    if (body->size == 0)
        return rs_fail(error, "the snippet is empty, so there is nothing to time");
    return check_piece("snippet", body, mode, error) && check_piece("set-up", setup, mode, error);
}
