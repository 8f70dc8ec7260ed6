/* The end of a sheltered flight: takes the shelter away again, and works out the state of the guest. */
#include "persona/flight.h"

static uint8_t *map_with_annex(void *context, uint64_t address, size_t size, bool write)
{
    ram *ram = context;
    if (address >= RAM_ANNEX && address + size <= RAM_ANNEX + RAM_ANNEX_SIZE)
        return ram->annex + (address - RAM_ANNEX);
    return ram_at(ram, address, size, write);
}

/* Returns whether the stride's code is still what was explored. */
static bool remove_stops(persona *p)
{
    flight *f = &p->flight;
    for (unsigned i = f->patch_count; i-- > 0;)
        if (*f->patch[i].at == INT3)
            *f->patch[i].at = f->patch[i].was;
    return f->kind != FLIGHT_STRIDE || f->stride_page == UINT64_MAX ||
           x86_stride_intact(f->stride, ram_at(p->ram, f->stride_page, X86_PAGE_SIZE, false));
}

/* Takes from `real` what plain instructions can change. `frame` is where they had got to. */
static void adopt_registers(persona *p, const rs_cpu *real, const rs_frame *frame)
{
    const flight *f = &p->flight;
    rs_cpu *cpu = &p->model.cpu;
    uint64_t kept = (f->kind == FLIGHT_ROAM ? 0 : X86_FLAG_TF) |
                    (f->native_user ? X86_FLAG_IF | X86_FLAG_IOPL : 0) |
                    (frame->rip == cpu->rip ? X86_FLAG_RF : 0);
    rs_frame adopted = *frame;
    adopted.rflags = (frame->rflags & ~(kept | X86_FLAG_RF)) | (cpu->rflags & kept);
    adopted.rflags |=
        f->native_user ? cpu->rflags & X86_FLAG_NT : 0; /* such a host clears it on the way in */
    if (f->kind != FLIGHT_ROAM) {
        adopted.cs = cpu->segment[RS_CS].selector;
        adopted.ss = cpu->segment[RS_SS].selector;
    }
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        cpu->gpr[i] = real->gpr[i];
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        if (i != RS_CS && i != RS_SS && f->kind == FLIGHT_ROAM &&
            real->segment[i].selector != cpu->segment[i].selector)
            cpu->segment[i] = real->segment[i];
    cpu->segment[RS_FS].base = real->segment[RS_FS].base;
    cpu->segment[RS_GS].base = real->segment[RS_GS].base;
    x86_unwind(&p->model, &adopted);
}

/* The host has begun a SYSCALL at CPL 3: it has saved RIP and the flags, and nothing else has changed. */
static bool undo_syscall(persona *p, const rs_cpu *before)
{
    rs_cpu *cpu = &p->model.cpu;
    uint64_t kept = X86_FLAG_IF | X86_FLAG_IOPL | (before->rflags & X86_FLAG_NT);
    uint16_t opcode = 0;
    if (p->flight.kind != FLIGHT_ROAM || cpu->rip != shelter_unmapped_address(&p->shelter) ||
        x86_peek(&p->model, cpu->gpr[RS_RCX] - 2, &opcode, 2) != 2 || opcode != 0x050f)
        return false;
    cpu->rip = cpu->gpr[RS_RCX] - 2;
    cpu->rflags = (cpu->gpr[RS_R11] & ~kept) | (before->rflags & kept);
    if (!(cpu->efer & X86_EFER_SCE)) {
        p->guide.never_roam = true;
        p->stop = STOP_REPLAY;
    }
    return true;
}

/* In legacy mode at CPL 0 the shelter has to use the guest's stack, so a bad one stops it too. */
static void take_shutdown(persona *p)
{
    x86 *m = &p->model;
    uint64_t handler = 0;
    bool own_stack = false;
    if (p->flight.kind == FLIGHT_STRIDE && !p->options.trace && p->guide.volatile_pages != UINT64_MAX) {
        p->guide.volatile_pages = UINT64_MAX; /* short strides, to end as near to the cause as can be */
        p->stop = STOP_REPLAY;
    } else if (!x86_find_handler(m, X86_DF, &handler, &own_stack) && m->refusal) {
        outcome_refuse(p, "a double fault goes through a task gate, and the model does not switch tasks");
    } else {
        p->progress.trail = (persona_trail){.instruction = persona_describe(p, &m->cpu)};
        p->stop = STOP_SHUTDOWN;
    }
}

/* Looks for what a roam may have written and run before the guest wipes it: always at first, then ever more
 * rarely. */
static bool may_have_run_new_code(persona *p)
{
    enum {
        ALWAYS = 64
    };
    uint64_t roams = p->relied ? ++p->guide.roams : 0;
    return p->relied && (roams < ALWAYS || (roams & (roams - 1)) == 0) &&
           (sites_refresh(&p->sites, p->ram) & p->relied);
}

/* Deals with a flight whose registers are of no use. */
static bool is_lost(persona *p)
{
    const flight *f = &p->flight;
    if (!remove_stops(p)) {
        p->guide.volatile_pages |= UINT64_C(1) << (f->stride_page / X86_PAGE_SIZE % 64);
        p->stop = STOP_REPLAY;
    } else if (!shelter_is_intact(&p->shelter)) {
        outcome_refuse(p, "the guest wrote over the VMM's own pages at physical address %#x",
                       (unsigned)RAM_ANNEX);
    } else if (f->kind == FLIGHT_ROAM && may_have_run_new_code(p)) {
        p->stop = STOP_REPLAY;
    } else if (!p->exit.interrupted && p->exit.reason == RS_EXIT_SHUTDOWN) {
        take_shutdown(p);
    }
    return p->stop != STOP_NONE;
}

void guide_land(persona *p)
{
    flight *f = &p->flight;
    const rs_cpu before = p->model.cpu;
    x86 real = {.memory = {map_with_annex, p->ram}, .physical_bits = p->model.physical_bits, .dry = true};
    vcpu_get(p->vm, &real.cpu);
    shelter_catch c = {.tables_changed = shelter_leave(&p->shelter, &p->model)};
    if (is_lost(p)) {
        observe_exit(p);
        return;
    }

    unsigned offset = 0;
    bool inside = shelter_holds(&p->shelter, &real.cpu, &offset);
    rs_frame frame = {.rip = real.cpu.rip,
                      .rflags = real.cpu.rflags,
                      .rsp = real.cpu.gpr[RS_RSP],
                      .cs = real.cpu.segment[RS_CS].selector,
                      .ss = real.cpu.segment[RS_SS].selector};
    c.caught = inside && offset < SHELTER_WAIT && x86_read_frame(&real, offset / SHELTER_STUB_SIZE, &frame);
    c.event = (rs_fault){.vector = offset / SHELTER_STUB_SIZE,
                         .has_error = frame.has_error,
                         .error = frame.error,
                         .address = real.cpu.cr2};
    if (f->kind == FLIGHT_WAIT)
        vcpu_get_halted(p->vm);
    else
        adopt_registers(p, &real.cpu, &frame);
    if (f->kind == FLIGHT_STRIDE || f->kind == FLIGHT_ROAM) {
        p->moved |= p->model.cpu.rip != before.rip;
        p->progress.shadow = false;
    }
    if (p->raw) {
        p->model.cpu.efer = real.cpu.efer;
        persona_fetch_msrs(p);
    }
    c.began_syscall = undo_syscall(p, &before);
    observe_exit(p);

    /* A signal can come between a trap and its delivery. Taking the events after each trap keeps that plain.
     */
    bool trapped = c.caught && (c.event.vector == X86_BP || c.event.vector == X86_OF);
    vcpu_events events = {0};
    if (p->exit.interrupted || (trapped && f->native_user))
        events = vcpu_take_events(p->vm);
    if (!c.caught && f->native_user && events.software_trap)
        c = (shelter_catch){.caught = true, .event.vector = events.software_trap};

    catch_deal_with(p, &c, &before, &real.cpu);
    if (p->exit.interrupted && p->stop == STOP_NONE)
        outcome_take_events(p, events);
}
