/* One POSIX timer for each machine, aimed at the thread that runs it. */
#include "kvm/alarm.h"

#include <unistd.h>

#define ALARM_SIGNAL (SIGRTMAX - 1)
#define BILLION      1000000000

uint64_t alarm_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * (uint64_t)BILLION + now.tv_nsec;
}

static void ring(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)context;
    vm *vm = info->si_value.sival_ptr;
    if (info->si_code != SI_TIMER)
        return;
    vm->attention = 1;
    ((volatile struct kvm_run *)vm->run)->immediate_exit = 1;
}

bool alarm_start(vm_alarm *alarm, vm *vm)
{
    pid_t thread = gettid();
    if (alarm->thread != thread) {
        struct sigaction action = {.sa_sigaction = ring, .sa_flags = SA_SIGINFO | SA_RESTART};
        struct sigevent event = {
            .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = ALARM_SIGNAL, .sigev_value.sival_ptr = vm};
        sigset_t own;
        event._sigev_un._tid = thread; /* glibc has no public name for this field */
        alarm_close(alarm);
        sigemptyset(&own);
        sigaddset(&own, ALARM_SIGNAL);
        if (sigaction(ALARM_SIGNAL, &action, NULL) != 0 || pthread_sigmask(SIG_UNBLOCK, &own, NULL) != 0 ||
            timer_create(CLOCK_MONOTONIC, &event, &alarm->timer) != 0)
            return vm_fail(vm, "creating the timer for the timeout");
        alarm->thread = thread;
    }
    alarm->started = true;
    return true;
}

void alarm_set(vm_alarm *alarm, uint64_t when)
{
    struct itimerspec once = {
        .it_value = {.tv_sec = (time_t)(when / BILLION), .tv_nsec = (long)(when % BILLION)}};
    if (alarm->started)
        timer_settime(alarm->timer, TIMER_ABSTIME, &once, NULL);
}

void alarm_stop(vm_alarm *alarm)
{
    alarm_set(alarm, 0);
    alarm->started = false;
}

void alarm_close(vm_alarm *alarm)
{
    if (alarm->thread)
        timer_delete(alarm->timer);
    alarm->thread = 0;
}
