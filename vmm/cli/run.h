/* What vmm run's options ask for, and the run that carries it out. */
#ifndef CLI_RUN_H
#define CLI_RUN_H

#include "cli/options.h"

typedef struct {
    rs_config config;
    guest_settings guest;
    format_settings output;

    /* One of these three is the guest. */
    const char *path, *assembly;
    uint8_t *code;
    size_t code_size;

    bool traces, traces_all, steps;
    const char *perfetto;
    bool debugs;
    uint16_t gdb_port;
    unsigned gdb_bits; /* 0 leaves it to the image */
} run_settings;

/* Returns the exit status. */
int run_session(const run_settings *settings);

#endif
