/* Creating, resetting and loading a machine. */
#include "machine/machine.h"

#include "machine/image.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

const char *rs_version(void)
{
    return RINGSIDE_VERSION;
}

bool machine_failure(const rs_machine *machine, rs_error *error)
{
    *error = machine->vm.error;
    return false;
}

static void close_vm(rs_machine *machine)
{
    if (!machine->open)
        return;
    vm_close(&machine->vm);
    ram_close(&machine->ram);
    machine->ram.bytes = NULL;
    machine->open = false;
}

static bool open_vm(rs_machine *machine, bool irqchip, rs_error *error)
{
    const rs_config *config = &machine->config;
    if (machine->open && machine->vm.irqchip == irqchip && !machine->vm.broken)
        return true;
    close_vm(machine);
    if (machine->persona.vm)
        memset(&machine->persona, 0, sizeof machine->persona);
    machine->open = true;
    machine->has_run = machine->own_page_tables = machine->firmware.paged = false;
    if (!vm_open(&machine->vm, irqchip) || !ram_open(&machine->ram, &machine->vm, config->memory) ||
        !persona_open(&machine->persona, &machine->vm, &machine->ram, config->vendor, config->raw) ||
        !snapshot_begin(&machine->vm, &machine->pristine)) {
        close_vm(machine);
        return machine_failure(machine, error);
    }
    machine->latest.msrs = machine->pristine.msrs;
    return true;
}

rs_machine *rs_create(const rs_config *config, rs_error *error)
{
    uint64_t memory = config->memory ? config->memory : RS_DEFAULT_MEMORY;
    if (memory < RS_MIN_MEMORY || memory > RS_MAX_MEMORY || memory % X86_PAGE_SIZE != 0) {
        rs_fail(error,
                "%" PRIu64 " bytes of RAM will not do; give a multiple of 4K from %" PRIu64 "M to %" PRIu64
                "G",
                memory, RS_MIN_MEMORY >> 20, RS_MAX_MEMORY >> 30);
        return NULL;
    }
    if (config->vendor > RS_VENDOR_AMD || config->irqchip > RS_IRQCHIP_OFF) {
        rs_fail(error, "the configuration names no known vendor or irqchip setting");
        return NULL;
    }
    /* Mapped, because most of it is a cache that a small guest never touches. */
    rs_machine *machine =
        mmap(NULL, sizeof *machine, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (machine == MAP_FAILED || !firmware_open(&machine->firmware, memory)) {
        rs_destroy(machine == MAP_FAILED ? NULL : machine);
        rs_fail(error, "out of memory");
        return NULL;
    }
    machine->config = *config;
    machine->config.memory = memory;
    machine->devices = (devices){.console = &machine->console, .vm = &machine->vm, .ram_size = memory};
    return machine;
}

void rs_destroy(rs_machine *machine)
{
    if (!machine)
        return;
    alarm_close(&machine->alarm);
    close_vm(machine);
    firmware_close(&machine->firmware);
    console_close(&machine->console);
    munmap(machine, sizeof *machine);
}

static bool clear(rs_machine *machine, bool irqchip, rs_error *error)
{
    if (!open_vm(machine, irqchip, error))
        return false;
    bool stale = machine->has_run && checkpoint_may_change_page_tables(machine);
    ram_clear(&machine->ram);
    if (stale)
        ram_forget_translations(&machine->ram);
    if (machine->has_run)
        snapshot_restore(&machine->vm, &machine->pristine);
    persona_reset(&machine->persona);
    machine->devices.state = (device_state){0};
    machine->console.held = machine->console.input_size = machine->console.input_taken = 0;
    machine->has_run = machine->own_page_tables = machine->firmware.paged = false;
    return !machine->vm.broken || machine_failure(machine, error);
}

bool rs_reset(rs_machine *machine, rs_error *error)
{
    if (!clear(machine, machine->open ? machine->vm.irqchip : machine->config.irqchip == RS_IRQCHIP_ON,
               error))
        return false;
    rs_cpu *cpu = &machine->persona.model.cpu;
    firmware_install(&machine->firmware, &machine->ram, RS_MODE_64, 0, cpu);
    cpu->rip = RS_LOAD_ADDRESS;
    cpu->gpr[RS_RSP] = RS_MIN_MEMORY;
    return true;
}

bool machine_prepare(rs_machine *machine, rs_error *error)
{
    return machine->open || rs_reset(machine, error);
}

bool rs_load(rs_machine *machine, const rs_image *image, const rs_boot *boot, rs_error *error)
{
    static const rs_boot defaults;
    rs_irqchip irqchip = machine->config.irqchip;
    boot = boot ? boot : &defaults;
    if (boot->cpl > 3 || boot->mode > RS_MODE_LEGACY)
        return rs_fail(error, "a guest starts at CPL 0 to 3, in 64-bit, compatibility or legacy mode");
    if (!clear(machine, irqchip == RS_IRQCHIP_AUTO ? image->loader->wants_irqchip : irqchip == RS_IRQCHIP_ON,
               error))
        return false;
    if (image->loader->load(machine, image, boot, error))
        return !machine->vm.broken || machine_failure(machine, error);
    rs_error ignored;
    rs_reset(machine, &ignored); /* nothing is left half loaded */
    return false;
}
