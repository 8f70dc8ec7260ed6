/* Each choice is mostly sound, so that a case gets past the early checks and fails, if it does, on one of the
 * late. */
#include "support/entry_state.h"

#include "arch/segment.h"

#include <stdio.h>
#include <string.h>

#define PICK(seed, array) (array)[next_random(seed) % COUNT_OF(array)]

#define STACK         0x180000
#define POINTER       0x190000 /* where RBX points */
#define UNMAPPED      0x40000000
#define NON_CANONICAL UINT64_C(0x4000000000000000)
#define SPARE_CODE    0xa0
#define SPARE_DATA    0xa8
#define SPARE_GATE    0xb0

static const char *const opcodes[] = {
    "0f05", "0f05",   "0f07", "0f07", "0f34", "0f34", "0f35",   "0f35",   "cd80",
    "cd81", "cd0d",   "cc",   "ce",   "f1",   "cf",   "cf",     "cf",     "cb",
    "cb",   "ca1000", "ff1b", "ff1b", "ff1b", "ff2b", "0f01c1", "0f01d9", "0f01f8",
    "fa",   "fb",     "9d",   "9d",   "8e1b", "8e13", "0f0203", "0f0303", "0f002b",
};

static const uint16_t code_selectors[] = {
    RS_SEL_KERNEL_CS32,
    RS_SEL_KERNEL_CS,
    RS_SEL_USER_CS32,
    RS_SEL_USER_CS,
    RS_SEL_USER_CS,
    RS_SEL_RING1_CS,
    RS_SEL_RING2_CS32,
    RS_SEL_GATE_OPEN,
    RS_SEL_GATE_CLOSED,
    SPARE_GATE,
    SPARE_GATE | 3,
    SPARE_CODE,
    SPARE_CODE | 3,
    SPARE_DATA,
    RS_SEL_USER_SS,
    0,
    0x7f8,
};

static const uint16_t stacks[] = {RS_SEL_KERNEL_SS, RS_SEL_RING1_SS, RS_SEL_RING2_SS, RS_SEL_USER_SS};

static bool one_in(uint64_t *seed, unsigned n)
{
    return next_random(seed) % n == 0;
}

static void put(rs_machine *machine, uint64_t address, uint64_t value, size_t size)
{
    assert_int_equal(rs_write(machine, address, &value, size), size);
}

static uint64_t random_flags(uint64_t *seed)
{
    uint64_t flags = next_random(seed) & X86_FLAGS_ALL &
                     ~(X86_FLAG_VM | X86_FLAG_VIF | X86_FLAG_VIP | X86_FLAG_TF | X86_FLAG_NT);
    return flags | X86_FLAG_FIXED | (one_in(seed, 8) ? X86_FLAG_TF : 0);
}

static uint64_t random_target(uint64_t *seed, uint64_t end)
{
    return one_in(seed, 8) ? NON_CANONICAL | UNMAPPED : one_in(seed, 8) ? UNMAPPED : end;
}

static unsigned random_rights(uint64_t *seed)
{
    return (next_random(seed) & X86_SEG_DPL) | (one_in(seed, 6) ? 0 : X86_SEG_P);
}

static void put_gate(rs_machine *machine, uint64_t *seed, uint64_t address, uint64_t handler, unsigned type,
                     bool long_mode)
{
    static const uint16_t targets[] = {RS_SEL_KERNEL_CS32, SPARE_CODE, RS_SEL_KERNEL_SS, 0, 0x7f8};
    uint8_t gate[16];
    x86_encode_gate(gate, one_in(seed, 6) ? PICK(seed, targets) : RS_SEL_KERNEL_CS, handler,
                    random_rights(seed) | (one_in(seed, 10) ? X86_TYPE_LDT : type),
                    type != X86_TYPE_CALL_GATE && one_in(seed, 3), long_mode);
    if (!long_mode && type == X86_TYPE_CALL_GATE)
        gate[4] = next_random(seed) % 4; /* parameters */
    rs_write(machine, address, gate, long_mode ? 16 : 8);
}

static void vary_tables(rs_machine *machine, uint64_t *seed, bool long_mode)
{
    static const uint8_t vectors[] = {X86_DB, X86_BP, X86_OF, X86_UD, X86_NP, X86_GP, 0x80, 0x81};
    for (size_t i = 0; i < COUNT_OF(vectors); i++)
        if (one_in(seed, vectors[i] < X86_UD || vectors[i] > X86_GP ? 2 : 8))
            put_gate(machine, seed, RS_IDT_ADDRESS + vectors[i] * (long_mode ? 16 : 8),
                     RS_HANDLER_ADDRESS(vectors[i]), X86_TYPE_INTERRUPT_GATE | one_in(seed, 2), long_mode);
    put_gate(machine, seed, RS_GDT_ADDRESS + SPARE_GATE, RS_HANDLER_ADDRESS(RS_HANDLER_CALL_GATE),
             X86_TYPE_CALL_GATE, long_mode);

    rs_segment spares[] = {x86_flat_code(SPARE_CODE, 0, long_mode && one_in(seed, 2)),
                           x86_flat_data(SPARE_DATA, 0)};
    for (size_t i = 0; i < COUNT_OF(spares); i++) {
        uint64_t entry = 0;
        spares[i].attributes &= ~(X86_SEG_P | X86_SEG_ACCESSED | (one_in(seed, 4) ? X86_SEG_WRITABLE : 0));
        spares[i].attributes |= random_rights(seed) | (i == 0 && one_in(seed, 2) ? X86_SEG_CONFORMING : 0);
        x86_encode_segment(&entry, &spares[i], long_mode);
        put(machine, RS_GDT_ADDRESS + spares[i].selector, entry, sizeof entry);
    }
}

/* What a far CALL, a far return, IRET or POPF of this operand size will read. */
static void put_operands(rs_machine *machine, uint64_t *seed, entry_state *state, size_t size, uint64_t end)
{
    const char *opcode = state->opcode;
    uint16_t code = PICK(seed, code_selectors);
    uint64_t stack =
        one_in(seed, 5) ? (one_in(seed, 2) ? SPARE_DATA : 0) | next_random(seed) % 4 : stacks[code & 3];
    uint64_t target = random_target(seed, end), flags = random_flags(seed), at = STACK;
    bool takes_selector = opcode[0] == '8' || opcode[0] == '0';
    state->pops_tf = (flags & X86_FLAG_TF) && (strcmp(opcode, "cf") == 0 || strcmp(opcode, "9d") == 0);
    state->may_leave_ram = target != end;
    put(machine, POINTER, takes_selector ? (one_in(seed, 2) ? code : stack) : target, size);
    put(machine, POINTER + size, code, 2);
    put(machine, at, strcmp(opcode, "9d") == 0 ? flags : target, size);
    put(machine, at += size, code, size);
    if (strcmp(opcode, "cf") == 0)
        put(machine, at += size, flags, size);
    at += strcmp(opcode, "ca1000") == 0 ? 0x10 : 0;
    put(machine, at += size, STACK + 0x1000, size);
    put(machine, at + size, stack, size);
}

entry_state load_entry_state(rs_machine *machine, uint64_t seed)
{
    static const char *const prefixes[] = {"", "", "", "", "", "", "2e", "f0", "3e2e"};
    rs_boot boot = {.mode = next_random(&seed) % 2 ? RS_MODE_64 : (rs_mode)(1 + next_random(&seed) % 2),
                    .cpl = one_in(&seed, 3) ? next_random(&seed) % 4 : 3 * one_in(&seed, 2)};
    entry_state state = {.opcode = PICK(&seed, opcodes)};
    /* In 64-bit mode the vmx lab's IRETD pops no stack, so only IRETQ is tried there. */
    bool wide = boot.mode == RS_MODE_64 && (!one_in(&seed, 3) || strcmp(state.opcode, "cf") == 0),
         long_mode = boot.mode != RS_MODE_LEGACY;
    /* The NOPs after it let a late trap come before the end. */
    int length = snprintf(state.code, sizeof state.code, "90%s%s%s9090", PICK(&seed, prefixes),
                          wide ? "48" : "", state.opcode);
    uint64_t end = RS_LOAD_ADDRESS + length / 2 - 2;
    load_code(machine, state.code, boot);
    vary_tables(machine, &seed, long_mode);
    put_operands(machine, &seed, &state, wide || (boot.mode == RS_MODE_64 && state.opcode[0] == '9') ? 8 : 4,
                 end);

    rs_cpu *cpu = &state.cpu;
    rs_get_cpu(machine, cpu);
    cpu->rflags = random_flags(&seed) & ~X86_FLAG_RF;
    cpu->rip += (cpu->rflags & X86_FLAG_TF) != 0;
    cpu->rflags |= long_mode && one_in(&seed, 20) ? X86_FLAG_NT : 0;
    cpu->gpr[RS_RSP] = long_mode && one_in(&seed, 20) ? UNMAPPED : STACK;
    cpu->gpr[RS_RAX] = next_random(&seed) % 3;
    cpu->gpr[RS_RBX] = POINTER;
    cpu->gpr[RS_RCX] = x86_truncate(random_target(&seed, end), boot.mode == RS_MODE_64 ? 8 : 4);
    cpu->gpr[RS_RDX] = x86_truncate(random_target(&seed, end), boot.mode == RS_MODE_64 ? 8 : 4);
    state.may_leave_ram |= cpu->gpr[RS_RDX] != end;
    cpu->gpr[RS_R11] = random_flags(&seed) | (next_random(&seed) & 0xffc08028);
    cpu->efer &= one_in(&seed, 8) ? ~(uint64_t)X86_EFER_SCE : UINT64_MAX;
    cpu->msr.star ^= one_in(&seed, 3) ? (next_random(&seed) % 4) << 48 : 0;
    cpu->msr.fmask = next_random(&seed) & X86_FLAGS_ALL;
    cpu->msr.sysenter_cs =
        one_in(&seed, 8) ? next_random(&seed) % 4 : RS_SEL_KERNEL_CS + next_random(&seed) % 4;
    cpu->msr.kernel_gs_base = next_random(&seed) >> 20;
    cpu->idtr.limit = one_in(&seed, 10) ? 0x81 * (long_mode ? 16 : 8) - 1 : cpu->idtr.limit;
    rs_set_cpu(machine, cpu);
    return state;
}
