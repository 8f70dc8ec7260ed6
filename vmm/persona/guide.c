/* Guided flights: looks at the next instruction, and lets the host run only as far as is known to be safe. */
#include "persona/flight.h"

#include <string.h>

static bool is_native_user(const persona *p)
{
    return p->host.emulates_ring0 && host_runs_natively(p, &p->model.cpu);
}

/* Where breakpoints do not fire, a stride's stops are planted in the code, so it must not read memory. */
static bool plants_stops(const persona *p)
{
    return !p->host.breakpoints || is_native_user(p);
}

static bool is_breakpoint(const persona *p, uint64_t rip)
{
    for (size_t i = 0; i < p->options.breakpoint_count; i++)
        if (p->options.breakpoints[i] == x86_code_address(&p->model.cpu, rip))
            return true;
    return false;
}

static bool is_plain(const void *context, const x86_insn *insn)
{
    const persona *p = context;
    return host_may_run(p, &p->model.cpu, insn->op, p->options.pace != RS_PACE_FAST) &&
           !is_breakpoint(p, insn->rip) && !(insn->loads && plants_stops(p)) && !assist_is_needed(p, insn);
}

static void launch(persona *p, flight_kind kind, vcpu_debug debug)
{
    flight *f = &p->flight;
    const rs_cpu *cpu = &p->model.cpu;
    rs_cpu real = *cpu;
    f->kind = kind;
    f->native_user = kind != FLIGHT_WAIT && is_native_user(p);
    ram_set_guards(p->ram, NULL, 0);
    shelter_enter(&p->shelter, &p->model, &real);
    real.debug = (rs_debug_registers){.dr6 = X86_DR6_FIXED, .dr7 = X86_DR7_FIXED};
    real.rflags &= ~(uint64_t)(X86_FLAG_TF | X86_FLAG_RF);
    if (kind == FLIGHT_STEP)
        real.rflags |= X86_FLAG_TF;
    if (kind == FLIGHT_WAIT)
        shelter_run_own_code(&p->shelter, p->progress.halted ? SHELTER_WAIT : SHELTER_POLL, &real);
    if (p->host.emulates_ring0 && p->host.umip)
        real.cr4 |= X86_CR4_UMIP;
    /* Such a host's SYSCALL jumps to LSTAR without leaving CPL 3, so it is sent where it will fault. */
    if (p->host.emulates_ring0 && (f->native_user || !p->raw))
        real.msr.lstar = shelter_unmapped_address(&p->shelter);

    debug.owned = !f->native_user;
    debug.step = kind == FLIGHT_STEP && !f->native_user;
    debug.blocks_interrupts =
        kind != FLIGHT_WAIT && p->vm->irqchip &&
        (p->progress.shadow || p->options.step_once || p->guide.steps_without_interrupts > 0);
    p->progress.owes_window &= debug.blocks_interrupts;
    vcpu_set_halted(p->vm, false);
    vcpu_set_debug(p->vm, &debug);
    vcpu_put(p->vm, &real);
}

static void explore(persona *p, const uint8_t *code, uint64_t physical, bool is_volatile, cached_stride *into)
{
    const rs_cpu *cpu = &p->model.cpu;
    x86_stride_rules rules = {is_plain, p, is_volatile};
    x86_find_stride(code, physical & X86_PAGE_MASK, cpu->rip, rs_code_bits(cpu), &rules, &into->stride);
    /* A replay repeats part of a trace, so that is risked only for the speed of a loop. */
    if (p->options.trace && !is_volatile && into->stride.stores && !into->stride.loops) {
        rules.ends_at_stores = true;
        x86_find_stride(code, physical & X86_PAGE_MASK, cpu->rip, rs_code_bits(cpu), &rules, &into->stride);
    }
    into->may_change_itself = into->stride.stores && !rules.ends_at_stores;
}

static const x86_stride *find_stride(persona *p, uint64_t physical)
{
    const rs_cpu *cpu = &p->model.cpu;
    uint64_t page = physical & ~X86_PAGE_MASK;
    const uint8_t *code = ram_at(p->ram, page, X86_PAGE_SIZE, false);
    if (!code)
        return NULL;
    bool is_volatile = p->guide.volatile_pages >> (page / X86_PAGE_SIZE % 64) & 1;
    stride_context context = {.rip = cpu->rip,
                              .physical = physical,
                              .generation = p->generation,
                              .mode = rs_code_bits(cpu) | rs_cpl(cpu) | is_volatile << 2};
    if (is_native_user(p)) {
        context.cr0 = cpu->cr0;
        context.cr4 = cpu->cr4;
        context.xcr0 = cpu->cr4 & X86_CR4_OSXSAVE ? vcpu_get_xcr0(p->vm) : 0;
    }
    cached_stride *cached = &p->strides[(cpu->rip ^ cpu->rip >> 9) % STRIDE_CACHE];
    if (memcmp(&cached->context, &context, sizeof context) != 0 ||
        !x86_stride_intact(&cached->stride, code)) {
        cached->context = context;
        explore(p, code, physical, is_volatile, cached);
    }
    p->flight.stride_page = cached->may_change_itself ? page : UINT64_MAX;
    return cached->stride.instructions > (plants_stops(p) ? 1 : 0) ? &cached->stride : NULL;
}

static void plant_stop(persona *p, uint64_t linear)
{
    flight *f = &p->flight;
    uint64_t physical = 0;
    uint8_t *at = x86_translate(&p->model, linear, X86_ACCESS_PEEK, &physical)
                      ? ram_at(p->ram, physical, 1, false)
                      : NULL;
    if (!at || *at == INT3)
        return; /* it will fault or trap as it is */
    f->patch[f->patch_count].at = at;
    f->patch[f->patch_count++].was = *at;
    *at = INT3;
}

/* In legacy mode at CPL 0, a planted stop pushes its frame on the guest's stack. */
static bool has_room_for_frame(const persona *p)
{
    x86 m = p->model;
    m.dry = true;
    return x86_long_mode(&m.cpu) || rs_cpl(&m.cpu) > 0 ||
           (x86_push(&m, 8, 0) && x86_push(&m, 4, 0) && m.cpu.gpr[RS_RSP] < p->ram->size);
}

static bool launch_stride(persona *p)
{
    const rs_cpu *cpu = &p->model.cpu;
    uint64_t physical = 0;
    if (plants_stops(p) && !has_room_for_frame(p))
        return false;
    if (!x86_translate(&p->model, x86_code_address(cpu, cpu->rip), X86_ACCESS_PEEK, &physical))
        return false;
    const x86_stride *stride = find_stride(p, physical);
    if (!stride)
        return false;
    vcpu_debug debug = {.int3_exits = !p->host.breakpoints};
    for (unsigned i = 0; i < stride->stop_count; i++) {
        if (plants_stops(p))
            plant_stop(p, x86_code_address(cpu, stride->stop[i]));
        else
            debug.breakpoint[debug.count++] = x86_code_address(cpu, stride->stop[i]);
    }
    p->flight.stride = stride;
    launch(p, FLIGHT_STRIDE, debug);
    return true;
}

/* AMD's SYSRET can leave one behind, and not every host faults on it. */
static bool stack_is_null(const rs_cpu *cpu)
{
    return !x86_is_64(cpu) && !(cpu->segment[RS_SS].attributes & X86_SEG_P);
}

static bool uses_stack(const x86_insn *insn)
{
    for (unsigned i = 0; i < insn->memory_count; i++)
        if (insn->memory[i].segment == RS_SS)
            return true;
    return false;
}

static bool must_step(const persona *p)
{
    const rs_cpu *cpu = &p->model.cpu;
    return p->options.pace == RS_PACE_STEPPED || p->options.step_once || (cpu->rflags & X86_FLAG_TF) ||
           (cpu->debug.dr7 & X86_DR7_ENABLES) || stack_is_null(cpu) ||
           (p->vm->irqchip && (p->progress.shadow || p->guide.steps_without_interrupts > 0));
}

static bool launch_roam(persona *p)
{
    x86_insn insn;
    if (!is_native_user(p) || p->guide.never_roam || p->options.breakpoint_count > 0)
        return false;
    if (!x86_fetch(&p->model, p->model.cpu.rip, &insn) ||
        (insn.op != X86_OP_OTHER && insn.op != X86_OP_RET) || !survey_allows_roaming(p))
        return false;
    launch(p, FLIGHT_ROAM, (vcpu_debug){0});
    return true;
}

static void take_one_instruction(persona *p)
{
    x86 *m = &p->model;
    x86_insn *insn = &p->flight.insn;
    uint64_t linear = 0;
    m->refusal = NULL;
    if (!x86_fetch(m, m->cpu.rip, insn) ||
        (stack_is_null(&m->cpu) && uses_stack(insn) && insn->op == X86_OP_OTHER &&
         !x86_segment_address(m, RS_SS, 0, 1, false, &linear))) {
        if (m->refusal)
            outcome_refuse(p, "%s", m->refusal);
        else
            outcome_deliver(p, m->fault, X86_FAULT, RS_BY_VMM);
    } else if (assist_is_needed(p, insn)) {
        assist_instruction(p, insn);
    } else if (!x86_is_modelled(&m->cpu, insn)) {
        p->flight.watched = x86_data_breakpoints(m, insn);
        launch(p, FLIGHT_STEP, (vcpu_debug){0});
    } else if (p->progress.owes_window && !p->progress.shadow && !p->options.step_once &&
               p->guide.steps_without_interrupts == 0) {
        launch(p, FLIGHT_WAIT, (vcpu_debug){0});
    } else {
        outcome_execute(p, insn, NULL);
    }
}

void guide_advance(persona *p)
{
    const rs_cpu *cpu = &p->model.cpu;
    rs_mode mode = rs_mode_of(cpu);
    unsigned hits = p->progress.shadow && p->progress.hides_breakpoint ? 0 : x86_code_breakpoints(cpu);
    if (p->moved && (p->options.step_once || (!p->progress.halted && is_breakpoint(p, cpu->rip)))) {
        p->stop = STOP_PAUSED;
    } else if (mode == RS_MODE_REAL || mode == RS_MODE_V86) {
        if (!watch_launch(p, true))
            outcome_refuse(p, "the guest entered %s mode, which this host cannot run faithfully",
                           rs_mode_name(mode));
    } else if (p->progress.halted) {
        launch(p, FLIGHT_WAIT, (vcpu_debug){0});
    } else if (hits) {
        outcome_deliver_debug(p, hits);
    } else if (must_step(p) || !(launch_roam(p) || launch_stride(p))) {
        take_one_instruction(p);
    }
}
