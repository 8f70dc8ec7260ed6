/* vmm run: its options, and which of them go together. */
#include "cli/run.h"

#include "cli/boot.h"
#include "cli/values.h"

#include <stdlib.h>
#include <string.h>

static bool set_code(void *settings, const char *value, rs_error *error)
{
    run_settings *s = settings;
    free(s->code);
    return parse_hex(value, &s->code, &s->code_size, error);
}

static bool set_assembly(void *settings, const char *value, rs_error *error)
{
    run_settings *s = settings;
    bool is_first = !s->assembly;
    s->assembly = value;
    return is_first || rs_fail(error, "give it once, with ';' between statements");
}

static bool set_flag(void *flag, const char *value, rs_error *error)
{
    (void)value;
    (void)error;
    return *(bool *)flag = true;
}

static bool set_perfetto(void *settings, const char *value, rs_error *error)
{
    ((run_settings *)settings)->perfetto = value;
    return (*value && *value != '-') || rs_fail(error, "name the file to write, as in --perfetto=trace.json");
}

/* A host may come first, as people type it for gdb or QEMU, if it is this one. */
static bool set_gdb(void *settings, const char *value, rs_error *error)
{
    static const char *const loopback[] = {":", "localhost:", "127.0.0.1:", "tcp::"};
    run_settings *s = settings;
    uint64_t port = 0;
    for (size_t i = 0; i < sizeof loopback / sizeof *loopback; i++)
        if (strncmp(value, loopback[i], strlen(loopback[i])) == 0)
            value += strlen(loopback[i]);
    if (strchr(value, ':'))
        return rs_fail(error,
                       "give only a port: gdb is served on loopback alone, so use ssh -L from elsewhere");
    s->debugs = parse_number(value, 0, UINT16_MAX, &port, error);
    s->gdb_port = port;
    return s->debugs;
}

static bool set_gdb_arch(void *settings, const char *value, rs_error *error)
{
    unsigned index = 0;
    bool known = parse_choice(value, "i386/32|x86-64/x86_64/amd64/i386:x86-64/64", &index, error);
    ((run_settings *)settings)->gdb_bits = index == 0 ? 32 : 64;
    return known;
}

static const cli_option snippet_options[] = {
    {"code", "HEX", "run these bytes in place of an image", set_code},
    {"asm", "TEXT", "run this assembly, in Intel or AT&T syntax, in place of an image", set_assembly},
    {0},
};

static const cli_option trace_option[] = {{"trace", NULL, "show every exit and entry instruction", set_flag},
                                          {0}};
static const cli_option trace_all_option[] = {
    {"trace-all", NULL, "the same, with a line for each of the VMM's own stops", set_flag}, {0}};
static const cli_option step_option[] = {{"step", NULL, "show every instruction", set_flag}, {0}};

static const cli_option debug_options[] = {
    {"perfetto", "FILE", "write a trace that ui.perfetto.dev opens", set_perfetto},
    {"gdb", "PORT", "wait for gdb on this loopback port (0 picks a free one)", set_gdb},
    {"gdb-arch", "i386|x86-64", "the registers that gdb sees (default: as the image is)", set_gdb_arch},
    {0},
};

static bool check_guest(const run_settings *s, char **operands, rs_error *error)
{
    if (s->code && s->assembly)
        return rs_fail(error, "--code and --asm each stand in for an image; give one of them");
    if ((s->code || s->assembly) && operands[0])
        return rs_fail(
            error, "%s stands in for an image, but '%s' was given too; put quotes round %s that has spaces",
            s->code ? "--code" : "--asm", operands[0], s->code ? "hex" : "text");
    if (operands[0] && operands[1])
        return rs_fail(error, "run takes one image, but '%s' is a second; use vmm sweep for several",
                       operands[1]);
    return s->code || s->assembly || operands[0] ||
           rs_fail(error,
                   "no guest was given; name an image, or try vmm --vendor=amd --code 0f34 (see vmm --help)");
}

static bool check_tools(const run_settings *s, rs_error *error)
{
    if (s->config.raw && (s->steps || s->debugs))
        return rs_fail(error,
                       "%s needs the VMM to carry out entry instructions, which --raw forbids; drop --raw, "
                       "or use --trace",
                       s->steps ? "--step" : "--gdb");
    return s->debugs || !s->gdb_bits || rs_fail(error, "--gdb-arch needs --gdb=PORT");
}

static int run_main(int argc, char **argv)
{
    run_settings s = {.guest = GUEST_DEFAULTS, .output.offered = 1 << FORMAT_JSON};
    const cli_group groups[] = {
        {vendor_options, &s.config}, {raw_options, &s.config},          {snippet_options, &s},
        {guest_options, &s.guest},   {machine_options, &s.config},      {boot_options, &s.guest.boot},
        {trace_option, &s.traces},   {trace_all_option, &s.traces_all}, {step_option, &s.steps},
        {debug_options, &s},         {format_options, &s.output},       {0}};
    rs_error error;
    if (!boot_translate_qemu(&argc, argv, &error))
        return cli_error("%s", error.message);
    char **operands = argv + cli_parse(&run_command, groups, argc, argv);
    s.path = operands[0];
    s.traces |= s.traces_all || s.steps;
    s.guest.pace = s.steps ? RS_PACE_STEPPED : s.guest.pace;
    int status = check_guest(&s, operands, &error) && check_tools(&s, &error)
                     ? run_session(&s)
                     : cli_error("%s", error.message);
    boot_release(&s.guest.boot);
    free(s.code);
    return status;
}

const cli_command run_command = {
    .name = "run",
    .operands = "IMAGE",
    .summary = "Run one guest as an Intel or an AMD processor",
    .notes =
        "The guest's console is standard input and output; the verdict and any trace go to standard error.\n"
        "Formats: text, json. QEMU's -kernel, -append, -initrd and -m are understood too.\n"
        "Status: 0 or the guest's own; 128 + signal for an exception (132 for #UD); 134 triple fault;\n"
        "124 timeout; 125 vmm could not do the job.\n",
    .run = run_main,
};
