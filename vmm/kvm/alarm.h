/* A timer that brings the vCPU out of the guest. */
#ifndef KVM_ALARM_H
#define KVM_ALARM_H

#include "kvm/vm.h"

#include <stdatomic.h>
#include <sys/types.h>
#include <time.h>

/* All zeros is an alarm that has not been started. */
typedef struct {
    timer_t timer;
    pid_t thread;
    atomic_bool started;
} vm_alarm;

/* CLOCK_MONOTONIC, in nanoseconds. */
uint64_t alarm_now(void);

/* Between these two, the alarm sets vm->attention and interrupts the calling thread. `vm` must not move. */
bool alarm_start(vm_alarm *alarm, vm *vm);
void alarm_stop(vm_alarm *alarm);
void alarm_close(vm_alarm *alarm);

/* Rings once at this time, in place of any time set before; 0 is never. Safe in a signal handler. */
void alarm_set(vm_alarm *alarm, uint64_t when);

#endif
