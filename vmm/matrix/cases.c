/* The cases. Each instruction is tried under each of its conditions, in each mode, at each CPL, as each
 * vendor. */
#include "matrix/predict.h"

#define INTERRUPT_GATE (X86_SEG_P | X86_TYPE_INTERRUPT_GATE)
#define CALL_GATE      (X86_SEG_P | X86_TYPE_CALL_GATE)
#define HIGH_ADDRESS   0xffff800012345678
#define WILD_ADDRESS   0x4000800012345678

static const matrix_condition basic[] = {
    {"plain", .about = "nothing is out of the ordinary"},
    {"lock", "the instruction has a LOCK prefix", .prefix = PREFIX_LOCK},
    {0},
};

static const matrix_condition stepped[] = {
    {"tf", "TF is set", .steps = true},
    {0},
};

static const matrix_condition syscall_entry[] = {
    {"sce-off", "EFER.SCE is clear", .sce_off = true},
    {"prefix-66", "the instruction has an operand-size prefix", .prefix = PREFIX_OPERAND_SIZE},
    {"fmask-0", "FMASK is 0", .fmask_zero = true},
    {"tf-unmasked", "TF is set and FMASK is 0", .steps = true, .fmask_zero = true},
    {0},
};

static const matrix_condition syscall_return[] = {
    {"sce-off", "EFER.SCE is clear", .sce_off = true},
    {"star-rpl0", "STAR[63:48] has RPL 0", .shows = FIELD_SS, .star_rpl0 = true},
    {"star-rpl0-int", "STAR[63:48] has RPL 0, and INT 0x80 follows", .shows = FIELD_FRAME_SS,
     .star_rpl0 = true, .then = &code_int, .then_rule = rule_then_int},
    {"noncanonical", "RCX is not canonical", IN_64, .wild_target = true},
    {"if-clear", "IF is clear, in RFLAGS and in R11", .shows = FIELD_IF, .flags = X86_FLAG_IF},
    {"r11-tf", "R11 has TF set", .new_flags = X86_FLAG_TF},
    {"r11-flags", "R11 has IOPL 3, NT, RF, VM, AC and ID set", .shows = FIELD_RFLAGS,
     .new_flags = IOPL(3) | X86_FLAG_NT | X86_FLAG_RF | X86_FLAG_VM | X86_FLAG_AC | X86_FLAG_ID},
    {0},
};

static const matrix_condition stale_stack[] = {
    {"null-ss", "SS is null, as after an interrupt, and 32-bit code then uses the stack", IN_64,
     .kernel_only = true, .null_ss = true, .then = &code_stack_store, .then_rule = rule_stack_store},
    {0},
};

static const matrix_condition sysenter_msrs[] = {
    {"null-cs", "SYSENTER_CS is 0", .sysenter_cs = RS_SEL_KERNEL_CS},
    {"null-cs-rpl3", "SYSENTER_CS is 3", .sysenter_cs = RS_SEL_KERNEL_CS | 3},
    {"sce-off", "EFER.SCE is clear, which does not matter", .sce_off = true},
    {0},
};

static const matrix_condition sysexit_operands[] = {
    {"noncanonical", "RDX is not canonical", IN_64, .wild_target = true},
    {"noncanonical-sp", "RCX is not canonical", IN_64, .wild_stack = true},
    {0},
};

static const matrix_condition interrupt_gates[] = {
    {"gate-dpl0", "the gate's DPL is 0", .gate = INTERRUPT_GATE | DPL(0)},
    {"gate-dpl1", "the gate's DPL is 1", .gate = INTERRUPT_GATE | DPL(1)},
    {"gate-dpl2", "the gate's DPL is 2", .gate = INTERRUPT_GATE | DPL(2)},
    {"gate-absent", "the gate is not present", .gate = X86_TYPE_INTERRUPT_GATE | DPL(3)},
    {"absent-dpl0", "the gate is not present, and its DPL is 0", .gate = X86_TYPE_INTERRUPT_GATE},
    {"gate-bad-type", "the IDT holds a call gate", .gate = CALL_GATE | DPL(3)},
    {"trap-gate", "the gate is a trap gate", .shows = FIELD_IF,
     .gate = X86_SEG_P | X86_TYPE_TRAP_GATE | DPL(3)},
    {"ist", "the gate names an IST stack", IN_LONG, .uses_ist = true},
    {0},
};

static const matrix_condition idt_limit[] = {
    {"past-limit", "the gate's last byte is past the IDT's limit", .short_idt = true},
    {0},
};

static const matrix_condition no_overflow[] = {
    {"of-clear", "OF is clear", .flags = X86_FLAG_OF},
    {0},
};

static const matrix_condition call_gates[] = {
    {"gate-dpl0", "the gate's DPL is 0", .gate = CALL_GATE | DPL(0)},
    {"gate-dpl1", "the gate's DPL is 1", .gate = CALL_GATE | DPL(1)},
    {"gate-dpl2", "the gate's DPL is 2", .gate = CALL_GATE | DPL(2)},
    {"gate-absent", "the gate is not present", .gate = X86_TYPE_CALL_GATE | DPL(3)},
    {"rpl-over-dpl", "the selector's RPL is 3 and the gate's DPL 2", .gate = CALL_GATE | DPL(2),
     .gate_rpl3 = true},
    {0},
};

static const matrix_condition destinations[] = {
    {"to-kernel", "the new CS is of ring 0", .to = TO_KERNEL},
    {"to-user", "the new CS is of ring 3", .to = TO_USER},
    {"to-user-32", "the new CS is a 32-bit one of ring 3", IN_64, .to = TO_USER_32},
    {"null-cs", "the new CS is null", .to = TO_NULL},
    {0},
};

static const matrix_condition pointer_sizes[] = {
    {"rex-w-6-bytes", "REX.W, with a 6-byte pointer", IN_64, .prefix = PREFIX_REX_W},
    {"rex-w-10-bytes", "REX.W, with a 10-byte pointer", IN_64, .prefix = PREFIX_REX_W, .long_pointer = true},
    {0},
};

static const matrix_condition return_frames[] = {
    {"ss-rpl0", "the frame has a user's SS with RPL 0, as AMD's SYSRET can leave it", .to = TO_USER,
     .ss_rpl0 = true},
    {"noncanonical", "the return address is not canonical, if it has 64 bits", IN_64, .wild_target = true},
    {0},
};

static const matrix_condition nested_task[] = {
    {"nt", "NT is set", IN_LONG, .flags = X86_FLAG_NT},
    {0},
};

static const matrix_condition loaded_flags[] = {
    {"sets-iopl", "the new flags have IOPL 3", .shows = FIELD_RFLAGS, .new_flags = IOPL(3)},
    {"flips-if", "the new flags have the other value of IF", .shows = FIELD_IF, .new_flags = X86_FLAG_IF},
    {"sets-tf", "the new flags have TF set, and a NOP follows", .new_flags = X86_FLAG_TF, .then = &code_nop},
    {0},
};

static const matrix_condition io_privilege[] = {
    {"iopl1", "IOPL is 1", .flags = IOPL(1)},
    {"iopl2", "IOPL is 2", .flags = IOPL(2)},
    {"iopl3", "IOPL is 3", .flags = IOPL(3)},
    {0},
};

static const matrix_condition msr_reads[] = {
    {"efer", "the MSR is EFER", .index = X86_MSR_EFER},
    {"efer-sce-off", "the MSR is EFER, with SCE clear", .sce_off = true, .index = X86_MSR_EFER},
    {"star", "the MSR is STAR", .index = X86_MSR_STAR},
    {"lstar", "the MSR is LSTAR", .index = X86_MSR_LSTAR},
    {"sysenter-cs", "the MSR is SYSENTER_CS", .index = X86_MSR_SYSENTER_CS},
    {0},
};

#define WRITTEN(msr, what) .index = X86_MSR_##msr, .value = (what), .then = &code_rdmsr

static const matrix_condition msr_writes[] = {
    {"sysenter-eip", "SYSENTER_EIP gets a high address and is read back",
     WRITTEN(SYSENTER_EIP, HIGH_ADDRESS)},
    {"sysenter-esp", "SYSENTER_ESP gets a high address and is read back",
     WRITTEN(SYSENTER_ESP, HIGH_ADDRESS)},
    {"eip-noncanon", "SYSENTER_EIP gets a non-canonical address", WRITTEN(SYSENTER_EIP, WILD_ADDRESS)},
    {"esp-noncanon", "SYSENTER_ESP gets a non-canonical address", WRITTEN(SYSENTER_ESP, WILD_ADDRESS)},
    {"star", "STAR is written and read back", WRITTEN(STAR, 0x001b000812345678)},
    {"lstar", "LSTAR gets a high address and is read back", WRITTEN(LSTAR, HIGH_ADDRESS)},
    {"lstar-noncanon", "LSTAR gets a non-canonical address", WRITTEN(LSTAR, WILD_ADDRESS)},
    {"cstar", "CSTAR gets a high address and is read back", WRITTEN(CSTAR, HIGH_ADDRESS)},
    {0},
};

static const matrix_condition cpuid_leaves[] = {
    {"vendor", "the leaf is 0", .index = 0},
    {"past-last-leaf", "the leaf is past the last basic one", .index = 0x1000},
    {0},
};

const matrix_instruction matrix_instructions[] = {
    {"syscall", "syscall", &code_syscall, .rule = rule_syscall,
     .conditions = {basic, stepped, syscall_entry}},
    {"sysret", "sysret", &code_sysret, .jumps = true, .arrange = arrange_sysret, .rule = rule_sysret,
     .conditions = {basic, stepped, syscall_return, stale_stack}},
    {"sysretq", "sysret", &code_sysretq, IN_64, .wide = true, .jumps = true, .arrange = arrange_sysret,
     .rule = rule_sysret, .conditions = {basic, stepped, syscall_return}},
    {"sysenter", "sysenter", &code_sysenter, .rule = rule_sysenter,
     .conditions = {basic, stepped, sysenter_msrs}},
    {"sysexit", "sysexit", &code_sysexit, .jumps = true, .arrange = arrange_sysexit, .rule = rule_sysexit,
     .conditions = {basic, stepped, sysenter_msrs, sysexit_operands}},
    {"sysexitq", "sysexit", &code_sysexitq, IN_64, .wide = true, .jumps = true, .arrange = arrange_sysexit,
     .rule = rule_sysexit, .conditions = {basic, stepped, sysenter_msrs, sysexit_operands}},
    {"int", "int", &code_int, .vector = RS_VECTOR_OPEN, .arrange = arrange_interrupt, .rule = rule_int,
     .conditions = {basic, stepped, interrupt_gates, idt_limit}},
    {"int3", "int3", &code_int3, .vector = X86_BP, .arrange = arrange_interrupt, .rule = rule_int,
     .conditions = {basic, stepped, interrupt_gates}},
    {"into", "into", &code_into, .vector = X86_OF, .arrange = arrange_into, .rule = rule_into,
     .conditions = {basic, stepped, interrupt_gates, no_overflow}},
    {"icebp", "icebp", &code_icebp, .vector = X86_DB, .arrange = arrange_interrupt, .rule = rule_icebp,
     .conditions = {basic, interrupt_gates}},
    {"call-gate", "call-far", &code_call_far, .arrange = arrange_gate, .rule = rule_call_gate,
     .conditions = {basic, stepped, call_gates}},
    {"jmp-gate", "jmp-far", &code_jmp_far, .arrange = arrange_gate, .rule = rule_jmp_gate,
     .conditions = {basic, stepped, call_gates}},
    {"call-far", "call-far", &code_call_far, .jumps = true, .arrange = arrange_far, .rule = rule_call_far,
     .conditions = {basic, stepped, destinations, pointer_sizes}},
    {"jmp-far", "jmp-far", &code_jmp_far, .jumps = true, .arrange = arrange_far, .rule = rule_jmp_far,
     .conditions = {basic, stepped, destinations, pointer_sizes}},
    {"retf", "ret-far", &code_retf, .jumps = true, .arrange = arrange_retf, .rule = rule_retf,
     .conditions = {basic, stepped, destinations, return_frames}},
    {"retfq", "ret-far", &code_retfq, IN_64, .wide = true, .jumps = true, .arrange = arrange_retf,
     .rule = rule_retf, .conditions = {basic, stepped, destinations, return_frames}},
    {"iret", "iret", &code_iret, IN_32, .jumps = true, .arrange = arrange_iret, .rule = rule_iret,
     .conditions = {basic, stepped, destinations, return_frames, loaded_flags, nested_task}},
    {"iretq", "iret", &code_iretq, IN_64, .wide = true, .jumps = true, .arrange = arrange_iret,
     .rule = rule_iret,
     .conditions = {basic, stepped, destinations, return_frames, loaded_flags, nested_task}},
    {"vmcall", "vmcall", &code_vmcall, .rule = rule_vmcall, .conditions = {basic}},
    {"vmmcall", "vmmcall", &code_vmmcall, .rule = rule_vmmcall, .conditions = {basic}},
    {"cli", "cli", &code_cli, .shows = FIELD_IF, .rule = rule_cli,
     .conditions = {basic, stepped, io_privilege}},
    {"sti", "sti", &code_sti, .shows = FIELD_IF, .arrange = arrange_sti, .rule = rule_sti,
     .conditions = {basic, io_privilege}},
    {"popf", "popf", &code_popf, .shows = FIELD_IF, .arrange = arrange_popf, .rule = rule_popf,
     .conditions = {basic, stepped, io_privilege, loaded_flags}},
    {"swapgs", "swapgs", &code_swapgs, .arrange = arrange_swapgs, .rule = rule_swapgs,
     .conditions = {basic, stepped}},
    {"rdmsr", NULL, &code_rdmsr, .shows = FIELD_RAX, .arrange = arrange_rdmsr, .rule = rule_rdmsr,
     .conditions = {msr_reads}},
    {"wrmsr", NULL, &code_wrmsr, .shows = FIELD_RDX, .arrange = arrange_wrmsr, .rule = rule_wrmsr,
     .conditions = {msr_writes}},
    {"cpuid", NULL, &code_cpuid, .shows = FIELD_RBX, .arrange = arrange_cpuid, .rule = rule_cpuid,
     .conditions = {cpuid_leaves}},
    {0},
};
