/* A persona's life, and the loop that launches flights and lands them. */
#include "persona/flight.h"

#include <string.h>

static uint8_t *map_ram(void *context, uint64_t address, size_t size, bool write)
{
    return ram_at(context, address, size, write);
}

bool persona_open(persona *p, vm *vm, ram *ram, rs_vendor vendor, bool raw)
{
    vm_cpuid supported;
    uint32_t msrs[KVM_MSR_FILTER_MAX_RANGES];
    unsigned count = 0;
    p->vm = vm;
    p->ram = p->shelter.ram = ram;
    p->raw = raw;
    p->model = (x86){.vendor = x86_vendor_of(vendor), .memory = {map_ram, ram}, .decoded = &p->decoded};
    while ((msrs[count] = x86_entry_msr(count)))
        count++;
    if (!vm_supported_cpuid(vm, &supported) || (!raw && !vm_intercept(vm, msrs, count)) || !vm_add_vcpu(vm))
        return false;
    cpuid_build(&supported, p->model.vendor, vm->irqchip, &p->cpuid);
    p->model.physical_bits = cpuid_leaf(&p->cpuid, 0x80000008, 0).eax & 0xff;
    if (!vm_set_cpuid(vm, &p->cpuid) || !probe_host(p))
        return false;

    p->sites.listed = host_is_hardware(p) ? host_site_kinds(p) : 0;
    p->sites.wanted = host_site_kinds(p) | X86_SITE_CR3;
    /* Only a guided guest can be given the rest of its RAM when it first asks for it. */
    if (raw || !p->host.emulates_ring0)
        ram_attach_all(ram);
    return !vm->broken;
}

bool persona_may_have_loaded_cr3(persona *p)
{
    if (p->raw || host_is_hardware(p))
        sites_refresh(&p->sites, p->ram);
    return p->loaded_cr3 || (p->sites.seen & X86_SITE_CR3);
}

void persona_reset(persona *p)
{
    sites_reset(&p->sites);
    p->generation++;
    p->progress = (persona_progress){0};
    p->guide = (guide_memory){0};
    p->watch = (watch_memory){0};
    p->flight = (flight){0};
    p->loaded_cr3 = p->flew_free = p->shelter.built = false;
    p->relied = p->model.held_traps = 0;
}

void persona_begin(persona *p, const rs_run_options *options)
{
    bool watched = options->trace || options->step_once || options->breakpoint_count > 0;
    bool was_fast = p->options.pace == RS_PACE_FAST;
    p->options = *options;
    if (p->options.pace == RS_PACE_FAST && watched)
        p->options.pace = RS_PACE_GUIDED;
    if (!was_fast || p->options.pace != RS_PACE_FAST)
        p->generation++; /* only fast runs can share strides */
    p->moved = p->settling = p->wants_checkpoint = p->post_mortem = false;
    p->stop = STOP_NONE;
    p->progress.corrections = 0;
    p->refusal[0] = '\0';
    memset(p->exits, 0, sizeof p->exits);
}

void persona_settle(persona *p)
{
    p->settling = true;
}

void persona_fetch_msrs(persona *p)
{
    rs_entry_msrs *guest = &p->model.cpu.msr, known = p->vm->known.msr, now;
    vcpu_get_msrs(p->vm, &now);
    if (p->raw && (p->flight.kind == FLIGHT_FREE || !p->flight.native_user) && p->flight.kind != FLIGHT_NONE)
        *guest = now;
    else if (now.kernel_gs_base != known.kernel_gs_base)
        guest->kernel_gs_base = now.kernel_gs_base;
}

/* KVM takes RAM that is guarded, or that it has not been given yet, for a device. */
static bool answer_from_ram(persona *p)
{
    const vcpu_exit *exit = &p->exit;
    uint8_t *bytes =
        exit->reason == RS_EXIT_MMIO ? ram_at(p->ram, exit->address, exit->size, exit->is_write) : NULL;
    if (bytes)
        memcpy(exit->is_write ? bytes : exit->data, exit->is_write ? exit->data : bytes, exit->size);
    return bytes != NULL;
}

static bool is_shelter_exit(persona *p)
{
    rs_cpu real;
    unsigned offset = 0;
    if (p->flight.kind == FLIGHT_FREE || p->exit.reason != RS_EXIT_IO || p->exit.address != SHELTER_PORT)
        return false;
    vcpu_get(p->vm, &real);
    return shelter_holds(&p->shelter, &real, &offset);
}

/* Deals with an exit after which the flight goes on, if only to finish its instruction. */
static bool handle_in_flight(persona *p)
{
    flight *f = &p->flight;
    vcpu_exit *exit = &p->exit;
    if (is_shelter_exit(p)) {
        *exit = (vcpu_exit){.reason = RS_EXIT_EXCEPTION};
    } else if (answer_from_ram(p)) {
        exit->reason = RS_EXIT_GUARD;
        f->hit_guard = f->draining = true;
    }
    p->exits[exit->reason]++;

    bool is_device = exit->reason == RS_EXIT_IO || exit->reason == RS_EXIT_MMIO;
    if (exit->reason == RS_EXIT_MSR) {
        vcpu_deny_msr(p->vm);
        f->msr_denied = f->draining = true;
    } else if (!is_device && !exit->data && !(exit->reason == RS_EXIT_HLT && p->options.continue_at_halt)) {
        return false;
    }
    if (is_device)
        p->stop = STOP_DEVICE;
    else
        persona_trace_exit(p);
    f->quiet = !p->options.trace;
    f->finished = f->kind == FLIGHT_STEP;
    f->draining |= f->finished;
    return true;
}

static void fly(persona *p)
{
    flight *f = &p->flight;
    vcpu_how how = f->draining || p->settling ? VCPU_DRAIN : f->quiet ? VCPU_RUN_QUIETLY : VCPU_RUN;
    if (!vcpu_run(p->vm, how, &p->exit))
        return;
    p->exit_time = observe_time(p);
    if (!p->exit.interrupted && handle_in_flight(p))
        return;

    bool msr_denied = f->msr_denied;
    flight_kind kind = f->kind;
    if (kind == FLIGHT_FREE)
        watch_land(p);
    else
        guide_land(p);
    /* Landing may have had to launch a free flight for something that the model lacks. */
    if (kind == FLIGHT_FREE || f->kind != FLIGHT_FREE)
        *f = (flight){0};

    x86_insn insn;
    if (msr_denied && p->stop == STOP_NONE && x86_fetch(&p->model, p->model.cpu.rip, &insn) &&
        x86_is_modelled(&p->model.cpu, &insn))
        outcome_execute(p, &insn, NULL);
}

bool persona_run(persona *p, persona_stop *stop)
{
    while (p->stop == STOP_NONE && !p->vm->broken) {
        if (p->flight.kind != FLIGHT_NONE)
            fly(p);
        else if (p->settling || p->wants_checkpoint || p->vm->attention)
            p->stop = STOP_SETTLED;
        else if (!watch_launch(p, false) && !p->wants_checkpoint)
            guide_advance(p);
    }
    *stop = p->stop;
    p->stop = STOP_NONE;
    if (*stop != STOP_DEVICE) {
        p->settling = false;
        persona_fetch_msrs(p);
    }
    return !p->vm->broken;
}

bool persona_audit(persona *p)
{
    if (p->sites.scanned && (sites_refresh(&p->sites, p->ram) & p->relied))
        return false;
    p->relied = 0;
    p->wants_checkpoint = false;
    patience_note_checkpoint(p);
    p->flew_free = false;
    return true;
}

void persona_replay(persona *p, uint64_t stretch)
{
    if (p->sites.scanned)
        sites_refresh(&p->sites, p->ram);
    p->flight = (flight){0};
    p->relied = 0;
    p->wants_checkpoint = p->flew_free = false;
    observe_replay(p);
    patience_prepare_replay(p, stretch);
}

void persona_begin_post_mortem(persona *p)
{
    p->post_mortem = true;
    p->options.trace = NULL;
}
