/* The proxy's three pages of the annex, and its one run of the vCPU. */
#include "persona/proxy.h"

#include <string.h>

#define FIRST_PAGE SHELTER_SPARE_PAGE

/* Linear and, from FIRST_PAGE, physical. The first page is the page table of every level. */
enum {
    TABLE = 0x0000,
    SYSTEM = 0x1000,
    IDT = SYSTEM,
    GDT = SYSTEM + 0x200,
    TSS = SYSTEM + 0x300,
    STUBS = SYSTEM + 0x400,
    CODE = SYSTEM + 0x500,
    STACK_TOP = SYSTEM + X86_PAGE_SIZE,
    DATA = 0x2000,
    END = DATA + X86_PAGE_SIZE,
};

enum {
    WIDEST_ALIGNMENT = 64,
    ARITHMETIC_FLAGS = 0x8d5,
    HLT = 0xf4,
};

extern const uint8_t shelter_code[SHELTER_CODE_SIZE];

static uint8_t *at(const persona *p, uint64_t linear)
{
    return p->ram->annex + FIRST_PAGE * X86_PAGE_SIZE + linear;
}

static uint64_t physical(uint64_t linear)
{
    return RAM_ANNEX + FIRST_PAGE * X86_PAGE_SIZE + linear;
}

uint8_t *proxy_operand(persona *p, uint64_t linear, size_t size)
{
    return at(p, END - size - (END - size - linear) % WIDEST_ALIGNMENT);
}

static void build_tables(persona *p, rs_cpu *real)
{
    const uint64_t bits = X86_PTE_P | X86_PTE_W | X86_PTE_U | X86_PTE_A | X86_PTE_D, stack = STACK_TOP;
    const uint64_t entries[] = {physical(TABLE) | bits, physical(SYSTEM) | bits, physical(DATA) | bits};
    const rs_segment segments[] = {x86_flat_code(RS_SEL_KERNEL_CS, 0, true),
                                   x86_flat_code(RS_SEL_USER_CS, 3, true), x86_flat_data(RS_SEL_USER_SS, 3)};
    memcpy(at(p, TABLE), entries, sizeof entries);
    for (size_t i = 0; i < COUNT_OF(segments); i++)
        x86_encode_segment(at(p, GDT + (segments[i].selector & ~7U)), &segments[i], true);
    for (size_t vector = 0; vector < X86_EXCEPTIONS; vector++)
        x86_encode_gate(at(p, IDT + 16 * vector), RS_SEL_KERNEL_CS, STUBS + vector * SHELTER_STUB_SIZE,
                        X86_SEG_P | X86_TYPE_INTERRUPT_GATE, 0, true);
    memcpy(at(p, STUBS), shelter_code, (size_t)X86_EXCEPTIONS * SHELTER_STUB_SIZE);
    memcpy(at(p, TSS + X86_TSS_SP0), &stack, sizeof stack);

    real->cr3 = physical(TABLE);
    real->idtr = (rs_table){IDT, GDT - IDT - 1};
    real->gdtr = (rs_table){GDT, TSS - GDT - 1};
    real->ldtr = (rs_segment){0};
    real->tr = (rs_segment){TSS, X86_TSS_SIZE - 1, RS_SEL_TSS, X86_SEG_P | X86_TYPE_TSS | X86_TYPE_BUSY};
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        real->segment[i] = segments[i == RS_CS ? 1 : 2];
}

/* The HLT after the copy faults, which ends the run. */
static void enter(persona *p, const x86_ordinary *o, const uint8_t *operand)
{
    rs_cpu real = p->model.cpu;
    build_tables(p, &real);
    memcpy(at(p, CODE), o->bytes, o->length);
    *at(p, CODE + o->length) = HLT;
    if (operand)
        memcpy(at(p, CODE + o->displacement_at), &(int32_t){operand - at(p, CODE + o->length)},
               sizeof(int32_t));
    real.rip = CODE;
    real.rflags = (real.rflags & ARITHMETIC_FLAGS) | X86_FLAG_FIXED;
    real.cr0 = X86_CR0_PE | X86_CR0_MP | X86_CR0_ET | X86_CR0_NE | X86_CR0_WP | X86_CR0_PG;
    real.cr4 = (real.cr4 & X86_CR4_OSXSAVE) | X86_CR4_PAE | X86_CR4_OSFXSR | X86_CR4_OSXMMEXCPT;
    real.efer |= X86_EFER_LME | X86_EFER_LMA;
    real.debug = (rs_debug_registers){.dr6 = X86_DR6_FIXED, .dr7 = X86_DR7_FIXED};
    vcpu_set_debug(p->vm, &(vcpu_debug){.blocks_interrupts = p->vm->irqchip});
    vcpu_put(p->vm, &real);
}

proxy_outcome proxy_run(persona *p, const x86_ordinary *o, const uint8_t *operand)
{
    rs_cpu *cpu = &p->model.cpu, real;
    vcpu_exit exit;
    enter(p, o, operand);
    if (!vcpu_run(p->vm, VCPU_RUN, &exit) || (!exit.interrupted && exit.reason != RS_EXIT_IO))
        return PROXY_FAILED;
    p->exits[RS_EXIT_EXCEPTION] += !exit.interrupted;
    vcpu_get(p->vm, &real);
    if (exit.interrupted)
        vcpu_take_events(p->vm); /* or a fault on its way to a stub would reach the guest */

    /* A signal can end the run anywhere: before the copy, after it, or in a stub. */
    uint64_t stub = (real.rip - STUBS) / SHELTER_STUB_SIZE;
    struct {
        uint64_t error, rip, cs, rflags, rsp, ss;
    } frame = {.rip = real.rip, .rflags = real.rflags, .rsp = real.gpr[RS_RSP]};
    if (stub < X86_EXCEPTIONS)
        memcpy(&frame, at(p, STACK_TOP - sizeof frame), sizeof frame);
    if (frame.rip == CODE && stub < X86_EXCEPTIONS) {
        x86_fault(&p->model, stub, x86_has_error_code(stub) ? frame.error : 0, NULL);
        return PROXY_FAULTED;
    }
    if (frame.rip != CODE + (uint64_t)o->length)
        return frame.rip == CODE ? PROXY_INTERRUPTED : PROXY_FAILED;
    memcpy(cpu->gpr, real.gpr, sizeof cpu->gpr);
    cpu->gpr[RS_RSP] = frame.rsp;
    cpu->rflags = (cpu->rflags & ~(uint64_t)ARITHMETIC_FLAGS) | (frame.rflags & ARITHMETIC_FLAGS);
    return PROXY_DONE;
}
