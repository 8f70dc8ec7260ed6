/* What a machine is made of, and what its files ask of each other. */
#ifndef MACHINE_MACHINE_H
#define MACHINE_MACHINE_H

#include "kvm/alarm.h"
#include "kvm/snapshot.h"
#include "machine/devices.h"
#include "machine/firmware.h"
#include "persona/persona.h"

/* With RAM's own, the state to which a replay returns. */
typedef struct {
    rs_cpu cpu;
    persona_progress progress;
    device_state devices;
    const snapshot *hidden;
    uint64_t time;
} checkpoint;

struct rs_machine {
    rs_config config;
    bool open; /* the VM is made by the first load, which knows whether it needs an irqchip */
    vm vm;
    ram ram;
    firmware firmware;
    devices devices;
    console console;
    vm_alarm alarm;
    atomic_bool interrupted;

    bool has_run;         /* since the reset */
    bool own_page_tables; /* a loader or rs_write has put some in RAM, or may have */
    checkpoint checkpoint;
    snapshot pristine, latest;
    persona persona;
};

/* Copies the VM's error. It returns false. */
bool machine_failure(const rs_machine *machine, rs_error *error);
/* Makes the VM if there is none yet. */
bool machine_prepare(rs_machine *machine, rs_error *error);

/* checkpoint.c */
void checkpoint_take(rs_machine *machine);
void checkpoint_roll_back(rs_machine *machine);
/* To be called before RAM is rewritten from outside the guest. */
bool checkpoint_may_change_page_tables(rs_machine *machine);

/* verdict.c */
typedef struct {
    rs_end end;
    unsigned handler;
} ending;

/* Fills in all that the machine's present state tells. `first` is where the run began. */
void verdict_read(rs_machine *machine, ending how, const rs_instruction *first, rs_result *result);
bool verdict_needs_post_mortem(const rs_result *result);
/* Adds what a replay of the end has found. */
void verdict_complete(rs_machine *machine, ending replayed, rs_result *result);
void verdict_set_status(rs_machine *machine, rs_result *result);

#endif
