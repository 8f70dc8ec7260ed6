/*
 * The model, in any state. The input is a script that starts from the built-in machine, overwrites registers
 * and tables, runs instructions and delivers events.
 */
#include "fuzz.h"

#include "arch/model.h"
#include "machine/machine.h"

#include <string.h>

#define MAX_STEPS 32

static uint8_t *map(void *context, uint64_t address, size_t size, bool write)
{
    rs_machine *machine = context;
    require((address & X86_PAGE_MASK) + size <= X86_PAGE_SIZE && !(write && machine->persona.model.dry));
    return ram_at(&machine->ram, address, size, write);
}

/* Whether a processor can be in this state. In any other, the model need only not crash. */
static bool is_possible(const rs_cpu *cpu)
{
    const rs_segment *cs = &cpu->segment[RS_CS];
    const uint64_t addresses[] = {cpu->msr.lstar,        cpu->msr.cstar, cpu->msr.sysenter_eip,
                                  cpu->msr.sysenter_esp, cpu->gdtr.base, cpu->idtr.base};
    for (size_t i = 0; i < COUNT_OF(addresses); i++)
        if (!x86_canonical(addresses[i]))
            return false;
    return rs_mode_of(cpu) <= RS_MODE_LEGACY &&
           (cpu->rflags & ~(X86_FLAGS_ALL & ~X86_FLAG_VM)) == X86_FLAG_FIXED &&
           (x86_is_64(cpu) ? x86_canonical(cpu->rip) && !(cs->attributes & X86_SEG_DB)
                           : cpu->rip <= UINT32_MAX) &&
           x86_is_code(cs->attributes) && (cs->attributes & X86_SEG_P) && (cs->selector & 3U) == rs_cpl(cpu);
}

/* A fault leaves every register as it was, but for those that its delivery loads. */
static void check_fault(rs_cpu before, const rs_cpu *after, bool delivered)
{
    before.cr2 = after->cr2;
    before.debug.dr6 = after->debug.dr6;
    before.debug.dr7 = after->debug.dr7;
    if (delivered) {
        before.rip = after->rip;
        before.rflags = after->rflags;
        before.gpr[RS_RSP] = after->gpr[RS_RSP];
        before.segment[RS_CS] = after->segment[RS_CS];
        before.segment[RS_SS] = after->segment[RS_SS];
    }
    require(memcmp(&before, after, sizeof before) == 0);
}

static void check_outcome(const x86 *m, const x86_outcome *outcome)
{
    require((outcome->kind == X86_REFUSED) == (m->refusal != NULL));
    require(outcome->kind != X86_SHUTS_DOWN || outcome->faults.count >= 2);
    for (unsigned i = 1; i < outcome->faults.count; i++) {
        const rs_fault *fault = &outcome->faults.fault[i];
        require(fault->reason && fault->has_error == x86_has_error_code(fault->vector));
    }
    if (outcome->kind == X86_CONTINUES)
        require(is_possible(&m->cpu));
}

/* Outside CPL 0, no instruction changes what only the kernel may, and only the ways in gain privilege. */
static void check_privilege(const rs_cpu *before, const rs_cpu *after, x86_op op, bool faulted)
{
    size_t first = offsetof(rs_cpu, ldtr), end = offsetof(rs_cpu, debug.dr6);
    rs_cpu kept = *after;
    kept.cr2 = before->cr2;
    require(memcmp((const uint8_t *)before + first, (const uint8_t *)&kept + first, end - first) == 0);
    bool enters = op == X86_OP_SYSCALL || op == X86_OP_SYSENTER || op == X86_OP_CALL_FAR ||
                  (op >= X86_OP_INT && op <= X86_OP_ICEBP);
    if (!enters && !faulted)
        require(rs_cpl(after) >= rs_cpl(before) && x86_iopl(after) == x86_iopl(before));
}

static void execute(x86 *m, fuzz_input *input)
{
    uint8_t bytes[RS_MAX_INSTRUCTION] = {0};
    x86_insn insn;
    take_bytes(input, bytes, 1 + take(input, 1) % sizeof bytes);
    x86_poke(m, x86_code_address(&m->cpu, m->cpu.rip), bytes, sizeof bytes);
    x86_code_breakpoints(&m->cpu);
    if (!x86_fetch(m, m->cpu.rip, &insn)) {
        x86_explain_fault(m, NULL, &m->fault);
        return;
    }
    x86_explain_fault(m, &insn, &(rs_fault){.vector = bytes[0] % X86_EXCEPTIONS});
    if (!x86_is_modelled(&m->cpu, &insn))
        return;

    const rs_cpu before = m->cpu;
    x86_outcome outcome = x86_execute(m, &insn);
    if (!is_possible(&before) || !x86_canonical(insn.next))
        return;
    check_outcome(m, &outcome);
    if (rs_cpl(&before) > 0)
        check_privilege(&before, &m->cpu, insn.op, outcome.faults.count > 0);
    /* #DB may be a trap, and AMD's SYSRET to a bad address faults once it has finished. */
    bool finished = outcome.faults.count == 0
                        ? outcome.kind == X86_CONTINUES
                        : outcome.faults.fault[0].vector == X86_DB ||
                              (insn.op == X86_OP_SYSRET && !m->vendor->sysret_checks_target);
    if (!finished)
        check_fault(before, &m->cpu, outcome.kind == X86_CONTINUES);
}

static void deliver(x86 *m, fuzz_input *input)
{
    uint8_t vector = take(input, 1);
    x86_event_kind kind = take(input, 1) % (X86_EXTERNAL + 1);
    rs_fault event = {.vector = vector, .has_error = kind != X86_EXTERNAL && x86_has_error_code(vector)};
    uint64_t handler = 0;
    bool own_stack = false, found = x86_find_handler(m, vector, &handler, &own_stack);
    const rs_cpu before = m->cpu;
    x86_outcome outcome = x86_deliver(m, event, kind);
    if (!is_possible(&before))
        return;
    check_outcome(m, &outcome);
    check_fault(before, &m->cpu, outcome.kind == X86_CONTINUES);
    require(outcome.faults.fault[0].vector == vector && rs_cpl(&m->cpu) <= rs_cpl(&before));
    if (outcome.kind == X86_CONTINUES && outcome.faults.count == 1)
        require(found && handler == x86_code_address(&m->cpu, m->cpu.rip));
}

static void unwind(x86 *m, fuzz_input *input)
{
    rs_frame frame;
    if (x86_read_frame(m, take(input, 1), &frame))
        x86_unwind(m, &frame);
}

/* A selector, an MSR or an address that means something, which chance alone would seldom give. */
static uint64_t take_likely(fuzz_input *input)
{
    static const uint64_t likely[] = {
        X86_MSR_EFER,        X86_MSR_STAR,         X86_MSR_LSTAR,   X86_MSR_FMASK,
        X86_MSR_SYSENTER_CS, X86_MSR_SYSENTER_EIP, RS_LOAD_ADDRESS, RS_EMPTY_MMIO,
        UINT32_MAX,          UINT64_C(1) << 47,    UINT64_MAX,      X86_FLAG_VM,
        X86_FLAG_NT,         X86_FLAG_TF,          X86_FLAG_IOPL,   X86_FLAG_AC};
    unsigned byte = take(input, 1);
    return byte < 0xb0 ? byte : likely[byte % COUNT_OF(likely)];
}

static void set_register(x86 *m, fuzz_input *input)
{
    unsigned gpr = take(input, 1) % RS_GPR_COUNT;
    m->cpu.gpr[gpr] = take_likely(input);
}

/* Puts a frame or a far pointer on top of the stack. */
static void write_frame(x86 *m, fuzz_input *input)
{
    size_t width = 2U << take(input, 1) % 3;
    for (size_t i = 0; i < 5; i++)
        x86_poke(m, m->cpu.gpr[RS_RSP] + i * width, &(uint64_t){take_likely(input)}, width);
}

static void overwrite_registers(x86 *m, fuzz_input *input)
{
    size_t size = 1 + take(input, 1) % 8;
    take_bytes(input, (uint8_t *)&m->cpu + take(input, 2) % (sizeof m->cpu - size + 1), size);
}

static void overwrite_memory(x86 *m, fuzz_input *input)
{
    const uint64_t places[] = {m->cpu.gdtr.base,   m->cpu.idtr.base, m->cpu.tr.base,
                               m->cpu.gpr[RS_RSP], RS_PAGE_TABLES,   RS_PAGE_TABLES + 2 * X86_PAGE_SIZE};
    uint8_t bytes[40];
    uint64_t address = places[take(input, 1) % COUNT_OF(places)];
    address += take(input, 1);
    size_t size = 1 + take(input, 1) % sizeof bytes;
    take_bytes(input, bytes, size);
    x86_poke(m, address, bytes, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const steps[])(x86 *, fuzz_input *) = {
        execute, deliver, unwind, set_register, write_frame, overwrite_registers, overwrite_memory};
    fuzz_input input = {data, size};
    unsigned choices = take(&input, 1);
    rs_machine *machine = machine_without_kvm();
    x86 *m = &machine->persona.model;
    *m = (x86){.vendor = x86_vendor_of(choices & 4 ? RS_VENDOR_AMD : RS_VENDOR_INTEL),
               .memory = {map, machine},
               .physical_bits = 40};
    firmware_install(&machine->firmware, &machine->ram, (choices >> 3) % (RS_MODE_LEGACY + 1), choices & 3,
                     &m->cpu);
    m->cpu.rip = RS_LOAD_ADDRESS;
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        m->cpu.gpr[i] = RS_LOAD_ADDRESS + X86_PAGE_SIZE; /* every pointer leads to the top of the stack */

    for (unsigned i = 0; i < MAX_STEPS && input.size > 0; i++) {
        unsigned step = take(&input, 1);
        m->dry = step >= 0xf0;
        steps[step % COUNT_OF(steps)](m, &input);
    }
    return 0;
}
