/* Saving the whole machine, and returning to what was saved. The guest must be settled. */
#include "machine/machine.h"

void checkpoint_take(rs_machine *machine)
{
    const persona *p = &machine->persona;
    ram_checkpoint(&machine->ram);
    if (machine->has_run)
        snapshot_take(&machine->vm, &machine->latest);
    machine->checkpoint = (checkpoint){.cpu = p->model.cpu,
                                       .progress = p->progress,
                                       .devices = machine->devices.state,
                                       .hidden = machine->has_run ? &machine->latest : &machine->pristine,
                                       .time = alarm_now()};
}

bool checkpoint_may_change_page_tables(rs_machine *machine)
{
    return machine->own_page_tables || persona_may_have_loaded_cr3(&machine->persona) ||
           firmware_tables_changed(&machine->firmware, &machine->ram);
}

void checkpoint_roll_back(rs_machine *machine)
{
    checkpoint *saved = &machine->checkpoint;
    persona *p = &machine->persona;
    uint64_t stretch = alarm_now() - saved->time;
    bool stale = checkpoint_may_change_page_tables(machine);
    ram_roll_back(&machine->ram);
    if (stale)
        ram_forget_translations(&machine->ram);
    snapshot_restore(&machine->vm, saved->hidden);
    console_roll_back(&machine->console);
    machine->devices.state = saved->devices;
    p->model.cpu = saved->cpu;
    p->progress = saved->progress;
    persona_replay(p, stretch);
    saved->time = alarm_now();
}
