/* Looking at a machine, and changing it, between runs. */
#include "machine/image.h"
#include "machine/machine.h"

#include <elf.h>
#include <string.h>

void rs_get_cpu(const rs_machine *machine, rs_cpu *cpu)
{
    *cpu = machine->persona.model.cpu;
}

void rs_set_cpu(rs_machine *machine, const rs_cpu *cpu)
{
    persona *p = &machine->persona;
    machine->own_page_tables |= cpu->cr3 != p->model.cpu.cr3;
    p->progress.halted &= cpu->rip == p->model.cpu.rip;
    p->model.cpu = *cpu;
}

void rs_cpu_at_event(rs_machine *machine, const rs_result *result, rs_cpu *cpu)
{
    x86 m = machine->persona.model;
    m.cpu = result->cpu;
    m.dry = true;
    if (result->has_frame)
        x86_unwind(&m, &result->frame);
    *cpu = m.cpu;
}

size_t rs_read(rs_machine *machine, uint64_t address, void *bytes, size_t size)
{
    return machine->open ? x86_peek(&machine->persona.model, address, bytes, size) : 0;
}

size_t rs_write(rs_machine *machine, uint64_t address, const void *bytes, size_t size)
{
    if (!machine->open)
        return 0;
    size_t done = x86_poke(&machine->persona.model, address, bytes, size);
    if (checkpoint_may_change_page_tables(machine))
        ram_forget_translations(&machine->ram);
    return done;
}

bool rs_get_fpu(rs_machine *machine, uint8_t area[RS_FPU_SIZE], rs_error *error)
{
    return machine_prepare(machine, error) &&
           (vcpu_get_fpu(&machine->vm, area) || machine_failure(machine, error));
}

bool rs_set_fpu(rs_machine *machine, const uint8_t area[RS_FPU_SIZE], rs_error *error)
{
    if (!machine_prepare(machine, error))
        return false;
    machine->has_run = true; /* the pristine snapshot no longer describes it */
    return vcpu_set_fpu(&machine->vm, area) || machine_failure(machine, error);
}

void rs_cpuid(const rs_machine *machine, uint32_t leaf, uint32_t subleaf, uint32_t registers[4])
{
    struct kvm_cpuid_entry2 entry = cpuid_leaf(&machine->persona.cpuid, leaf, subleaf);
    registers[0] = entry.eax;
    registers[1] = entry.ebx;
    registers[2] = entry.ecx;
    registers[3] = entry.edx;
}

bool rs_get_counters(rs_machine *machine, rs_counters *counters, rs_error *error)
{
    return machine_prepare(machine, error) &&
           (vm_read_counters(&machine->vm, counters) || machine_failure(machine, error));
}

unsigned rs_image_bits(const rs_image *image)
{
    if (image->size < EI_NIDENT || memcmp(image->bytes, ELFMAG, SELFMAG) != 0)
        return 0;
    return image->bytes[EI_CLASS] == ELFCLASS64 ? 64 : 32;
}

const char *rs_entry_name(unsigned index)
{
    return index < X86_ENTRY_OPS ? x86_op_name(index) : NULL;
}

rs_decider rs_entry_decider(const rs_machine *machine, unsigned index)
{
    const persona *p = &machine->persona;
    return machine->open ? persona_decider(p, &p->model.cpu, index, false) : RS_BY_VMM;
}
