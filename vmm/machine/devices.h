/* The devices that the VMM itself provides. */
#ifndef MACHINE_DEVICES_H
#define MACHINE_DEVICES_H

#include "kvm/vcpu.h"
#include "machine/cmos.h"
#include "machine/uart.h"

/* All zeros at reset. A checkpoint copies it, so it holds no pointer. */
typedef struct {
    uart serial;
    cmos clock;
    uint16_t config_key; /* of fw_cfg */
    uint8_t config_offset;
    uint32_t test_register;
    uint8_t test_memory[X86_PAGE_SIZE];
    bool exited;
    uint32_t exit_value;
    bool builtin_called;
} device_state;

typedef struct {
    device_state state;
    console *console;
    vm *vm;
    uint64_t ram_size;
} devices;

/* Answers a port or MMIO exit. Where there is no device, reads give all ones and writes do nothing. */
void devices_access(devices *d, const vcpu_exit *exit);
/* To be called now and then, so that input interrupts a guest that is not looking for it. */
void devices_poll(devices *d);

#endif
