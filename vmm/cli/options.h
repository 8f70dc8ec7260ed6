/* The options that several commands take. Each list is for a cli_group with the settings named here. */
#ifndef CLI_OPTIONS_H
#define CLI_OPTIONS_H

#include "cli/cli.h"

extern const cli_option vendor_options[];  /* rs_config: --vendor */
extern const cli_option raw_options[];     /* rs_config: --raw */
extern const cli_option machine_options[]; /* rs_config: --mem, --irqchip */

typedef struct {
    rs_boot boot;
    rs_loader loader;
    double timeout;
    rs_pace pace;
} guest_settings;

#define GUEST_DEFAULTS ((guest_settings){.timeout = 10})

extern const cli_option guest_options[]; /* guest_settings: --cpl, --mode, --loader, --timeout, --pace */

typedef struct {
    output_format format;
    unsigned offered; /* one bit for each format that the command has, besides text */
} format_settings;

extern const cli_option format_options[]; /* format_settings: --format */

#endif
