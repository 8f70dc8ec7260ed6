/* The seccomp filters under which guests run. */
#ifndef CLI_CONFINE_H
#define CLI_CONFINE_H

#include <ringside/ringside.h>

typedef enum {
    CONFINE_ONE_GUEST,   /* memory, timers, signals, KVM's ioctls, and descriptors that are already open */
    CONFINE_MANY_GUESTS, /* those, threads and child processes, and opening files to read */
    CONFINEMENTS,
} confinement;

/* Applies to every thread, for good. A call that is not allowed fails with EPERM. */
bool cli_confine(confinement level, rs_error *error);

#endif
