/*
 * Shares out the four breakpoints for a free flight, so that no instruction the host gets wrong can run
 * unnoticed. Each is either made to fault, with a tripwire on the handler, or is found by scanning; and each
 * place found either has a breakpoint or lies in a page that the guest cannot touch.
 */
#include "persona/flight.h"

#include <string.h>

typedef struct {
    persona *p;
    x86 m; /* a copy that writes nothing */
    watch_plan *plan;
    uint64_t
        offsets[WATCH_ACTIVE + 8]; /* linear less physical, for the mappings that code is known to run in */
    unsigned offset_count;
    ram_guard guards[RAM_MAX_GUARDS];
    size_t guard_count;
} planner;

static bool add_breakpoint(watch_plan *plan, uint64_t address, watch_kind kind, uint8_t vector)
{
    vcpu_debug *debug = &plan->debug;
    for (unsigned i = 0; i < debug->count; i++)
        if (debug->breakpoint[i] == address)
            return true; /* at a tripwire the next instruction is looked at in any case */
    if (debug->count == COUNT_OF(debug->breakpoint))
        return false;
    plan->kind[debug->count] = kind;
    plan->vector[debug->count] = vector;
    debug->breakpoint[debug->count++] = address;
    return true;
}

/* Wires the handler of `vector`, and any other that a failure to deliver it would reach. */
static bool add_tripwires(planner *pl, uint8_t vector)
{
    static const uint8_t if_gate_fails[] = {X86_NP, X86_GP, X86_DF},
                         if_stack_fails[] = {X86_TS, X86_SS, X86_PF, X86_DF};
    uint64_t handler = 0;
    bool own_stack = false, found = x86_find_handler(&pl->m, vector, &handler, &own_stack);
    if (found ? !add_breakpoint(pl->plan, handler, WATCH_TRIPWIRE, vector) : pl->m.refusal != NULL)
        return false;
    const uint8_t *next = found ? if_stack_fails : if_gate_fails;
    size_t count = !found ? sizeof if_gate_fails : own_stack ? 0 : sizeof if_stack_fails;
    for (size_t i = 0; i < count; i++)
        if (x86_find_handler(&pl->m, next[i], &handler, &own_stack) && (own_stack || !found) &&
            !add_breakpoint(pl->plan, handler, WATCH_TRIPWIRE, next[i]))
            return false;
    return true;
}

static bool add_guard(planner *pl, uint64_t page, bool readable)
{
    for (size_t i = 0; i < pl->guard_count; i++)
        if (pl->guards[i].page == page)
            return true;
    if (pl->guard_count == RAM_MAX_GUARDS)
        return false;
    pl->guards[pl->guard_count++] = (ram_guard){page, readable};
    return true;
}

static bool page_of(planner *pl, uint64_t linear, uint64_t *page)
{
    bool mapped = x86_translate(&pl->m, linear & ~X86_PAGE_MASK, X86_ACCESS_PEEK, page);
    return mapped && *page < pl->p->ram->size && (*page < RS_DEVICE_HOLE || *page > UINT32_MAX);
}

static void add_offset(planner *pl, uint64_t linear)
{
    uint64_t page = 0;
    if (!page_of(pl, linear, &page))
        return;
    uint64_t offset = (linear & ~X86_PAGE_MASK) - page;
    for (unsigned i = 0; i < pl->offset_count; i++)
        if (pl->offsets[i] == offset)
            return;
    pl->offsets[pl->offset_count++] = offset;
}

static bool is_active(planner *pl, uint64_t page)
{
    const watch_memory *w = &pl->p->watch;
    const rs_cpu *cpu = &pl->m.cpu;
    const uint64_t needed[] = {x86_code_address(cpu, cpu->rip), cpu->idtr.base, cpu->gdtr.base, cpu->tr.base};
    uint64_t other = 0;
    for (unsigned i = 0; i < w->active_count; i++)
        if (w->active[i].physical == page)
            return true;
    for (size_t i = 0; i < COUNT_OF(needed); i++)
        if (page_of(pl, needed[i], &other) && other == page)
            return true;
    return false;
}

static bool is_executable(planner *pl, uint64_t linear)
{
    uint64_t physical = 0;
    return x86_translate(&pl->m, linear, X86_ACCESS_FETCH, &physical) ||
           x86_translate(&pl->m, linear, X86_ACCESS_FETCH | X86_ACCESS_USER, &physical);
}

static bool watch_site(planner *pl, const site *s)
{
    bool mapped = false;
    for (unsigned i = 0; i < pl->offset_count; i++) {
        uint64_t linear = s->address + pl->offsets[i], page = 0;
        if (!page_of(pl, linear, &page) || page != (s->address & ~X86_PAGE_MASK))
            continue;
        mapped = true;
        if (is_executable(pl, linear) && !add_breakpoint(pl->plan, linear, WATCH_SITE, 0))
            return false;
    }
    return mapped;
}

static bool cover_sites(planner *pl)
{
    const sites *index = &pl->p->sites;
    if (index->overflow & pl->plan->site_kinds)
        return false;
    for (size_t i = 0; i < index->count; i++) {
        const site *s = &index->list[i];
        if ((s->kind & pl->plan->site_kinds) &&
            !(is_active(pl, s->page) ? watch_site(pl, s) : add_guard(pl, s->page, false)))
            return false;
    }
    return true;
}

/* The gates up to #PF's are all that the tripwires were found from. */
static size_t read_gates(x86 *m, uint8_t *gates)
{
    size_t size = (size_t)(X86_PF + 1) * (x86_long_mode(&m->cpu) ? 16 : 8);
    return x86_peek(m, m->cpu.idtr.base, gates, size <= m->cpu.idtr.limit ? size : m->cpu.idtr.limit + 1);
}

static bool guard_gates(planner *pl)
{
    watch_plan *plan = pl->plan;
    uint64_t first = 0, last = 0;
    plan->idtr = pl->m.cpu.idtr;
    plan->gates_size = read_gates(&pl->m, plan->gates);
    return plan->gates_size == 0 || (page_of(pl, plan->idtr.base, &first) &&
                                     page_of(pl, plan->idtr.base + plan->gates_size - 1, &last) &&
                                     add_guard(pl, first, true) && add_guard(pl, last, true));
}

typedef enum {
    WIRE_EVERYTHING, /* #UD too, which catches instructions that are written, run and wiped between scans */
    SPARE_UD,
    HIDE_SCE, /* no breakpoint is spent on SYSRET, but every SYSCALL exits */
} tactic;

static bool try_plan(planner *pl, tactic how)
{
    persona *p = pl->p;
    const watch_memory *w = &p->watch;
    const rs_cpu *cpu = &pl->m.cpu;
    watch_plan *plan = pl->plan;
    bool hides_sce = how == HIDE_SCE, other_vendor = p->host.silicon != p->model.vendor;
    bool natively_enabled = (cpu->efer & X86_EFER_SCE) && !hides_sce;
    *plan = (watch_plan){.debug.owned = true,
                         .hides_sce = hides_sce,
                         .counts_hypercalls = other_vendor,
                         .redirects_syscall = natively_enabled && host_mishandles_syscall(p, cpu),
                         .site_kinds = host_site_kinds(p) & ~(natively_enabled ? 0U : X86_SITE_SYSRET)};
    pl->guard_count = pl->offset_count = 0;

    bool wires_ud = other_vendor && (how != SPARE_UD || !p->host.silicon->sysenter_in_long_mode);
    if ((host_mishandles_sysenter(p) && !add_tripwires(pl, X86_GP)) ||
        (wires_ud && !add_tripwires(pl, X86_UD)) || (p->host.departs && !add_tripwires(pl, X86_SS)))
        return false;
    for (unsigned i = 0; i < plan->debug.count; i++)
        add_offset(pl, plan->debug.breakpoint[i]);
    add_offset(pl, x86_code_address(cpu, cpu->rip));
    add_offset(pl, cpu->msr.lstar);
    for (unsigned i = 0; i < w->active_count; i++)
        add_offset(pl, w->active[i].linear);

    if ((plan->redirects_syscall && !add_breakpoint(plan, WATCH_SYSCALL_TARGET, WATCH_SYSCALL, 0)) ||
        !cover_sites(pl) || !guard_gates(pl))
        return false;
    for (unsigned i = 0; i < w->learnt_count; i++)
        if (!add_breakpoint(plan, w->learnt[i], WATCH_SITE, 0) && i == 0 && w->newest_is_needed)
            return false;
    return true;
}

/* With any other RPL in STAR, the vendors differ on every SYSRET, so not one may be missed. */
static bool try_native_sce(planner *pl)
{
    const rs_cpu *cpu = &pl->m.cpu;
    bool always_differs = pl->p->host.silicon != pl->p->model.vendor && (cpu->efer & X86_EFER_SCE) &&
                          (cpu->msr.star >> 48 & 3) != 3;
    return !always_differs && (try_plan(pl, WIRE_EVERYTHING) || try_plan(pl, SPARE_UD));
}

static bool try_hidden_sce(planner *pl)
{
    return pl->p->host.silicon != pl->p->model.vendor && (pl->m.cpu.efer & X86_EFER_SCE) &&
           try_plan(pl, HIDE_SCE);
}

/* Before a tactic is given up, so are the pages that were touched longest ago. */
static bool try_forgetting(planner *pl, bool (*attempt)(planner *pl))
{
    watch_memory *w = &pl->p->watch;
    unsigned active = w->active_count;
    while (!attempt(pl)) {
        if (w->active_count <= 1) {
            w->active_count = active;
            return false;
        }
        w->active_count--;
    }
    return true;
}

static uint64_t count_hypercalls(persona *p)
{
    rs_counters counters;
    vm_read_counters(p->vm, &counters);
    return rs_counter(&counters, "hypercalls");
}

bool plan_free_flight(persona *p)
{
    planner pl;
    watch_memory *w = &p->watch;
    pl.p = p;
    pl.m = p->model;
    pl.m.dry = true;
    pl.plan = &w->plan;
    if (!p->sites.scanned)
        sites_refresh(&p->sites, p->ram);
    uint64_t page = 0;
    if (page_of(&pl, x86_code_address(&pl.m.cpu, pl.m.cpu.rip), &page))
        sites_note_code(&p->sites, p->ram, page);
    if (!try_forgetting(&pl, try_native_sce) && !try_forgetting(&pl, try_hidden_sce)) {
        w->plan.hides_sce = false;
        w->active_count -= w->active_count > 0;
        return false;
    }
    if (w->plan.counts_hypercalls && !p->flew_free)
        w->hypercalls = count_hypercalls(p);
    ram_set_guards(p->ram, pl.guards, pl.guard_count);
    return true;
}

bool plan_holds(persona *p)
{
    const watch_plan *plan = &p->watch.plan;
    const rs_cpu *cpu = &p->model.cpu;
    uint8_t gates[sizeof plan->gates];
    bool stale_stack = p->host.departs && rs_cpl(cpu) == 3 && !(cpu->segment[RS_SS].attributes & X86_SEG_P);
    bool debugs_itself = (cpu->rflags & X86_FLAG_TF) || (cpu->debug.dr7 & (X86_DR7_ENABLES | X86_DR7_GD));
    return !stale_stack && !debugs_itself && cpu->idtr.base == plan->idtr.base &&
           cpu->idtr.limit == plan->idtr.limit && read_gates(&p->model, gates) == plan->gates_size &&
           memcmp(gates, plan->gates, plan->gates_size) == 0 &&
           (!plan->counts_hypercalls || count_hypercalls(p) == p->watch.hypercalls);
}
