/* The shared options. */
#include "cli/options.h"

#include "cli/values.h"

#include <string.h>

static bool set_vendor(void *settings, const char *value, rs_error *error)
{
    return parse_vendor(value, &((rs_config *)settings)->vendor, error);
}

const cli_option vendor_options[] = {
    {"vendor", "intel|amd|host", "the personality (default host)", set_vendor},
    {0},
};

static bool set_raw(void *settings, const char *value, rs_error *error)
{
    (void)value;
    (void)error;
    ((rs_config *)settings)->raw = true;
    return true;
}

const cli_option raw_options[] = {
    {"raw", NULL, "set CPUID only and correct nothing: show the host as it is", set_raw},
    {0},
};

static bool set_memory(void *settings, const char *value, rs_error *error)
{
    uint64_t bytes = 0;
    if (!parse_size(value, &bytes, error))
        return false;
    if (bytes < RS_MIN_MEMORY || bytes > RS_MAX_MEMORY)
        return rs_fail(error, "'%s' is out of range; give from %dM to %dG", value, (int)(RS_MIN_MEMORY >> 20),
                       (int)(RS_MAX_MEMORY >> 30));
    ((rs_config *)settings)->memory = (bytes + X86_PAGE_SIZE - 1) / X86_PAGE_SIZE * X86_PAGE_SIZE;
    return true;
}

static bool set_irqchip(void *settings, const char *value, rs_error *error)
{
    unsigned index = 0;
    bool known = parse_choice(value, "auto|on/yes|off/no", &index, error);
    ((rs_config *)settings)->irqchip = (rs_irqchip)index;
    return known;
}

const cli_option machine_options[] = {
    {"mem", "SIZE", "guest RAM (default 64M)", set_memory},
    {"irqchip", "auto|on|off", "KVM's APIC, PIC and PIT (auto: for ELF and Multiboot)", set_irqchip},
    {0},
};

static bool set_cpl(void *settings, const char *value, rs_error *error)
{
    uint64_t cpl = 0;
    bool valid = parse_number(value, 0, 3, &cpl, error);
    ((guest_settings *)settings)->boot.cpl = cpl;
    return valid;
}

static bool set_mode(void *settings, const char *value, rs_error *error)
{
    return parse_mode(value, &((guest_settings *)settings)->boot.mode, error);
}

static bool set_loader(void *settings, const char *value, rs_error *error)
{
    unsigned index = 0;
    bool known = parse_choice(value, "auto|flat/raw/bin|elf|multiboot/multiboot1|multiboot2", &index, error);
    ((guest_settings *)settings)->loader = (rs_loader)index;
    return known;
}

static bool set_timeout(void *settings, const char *value, rs_error *error)
{
    return parse_seconds(value, &((guest_settings *)settings)->timeout, error);
}

static bool set_pace(void *settings, const char *value, rs_error *error)
{
    unsigned index = 0;
    bool known = parse_choice(value, "fast|guided|stepped", &index, error);
    ((guest_settings *)settings)->pace = (rs_pace)index;
    return known;
}

const cli_option guest_options[] = {
    {"cpl", "N", "the CPL at which the guest starts (default 0)", set_cpl},
    {"mode", "64|compat|legacy", "the mode in which the guest starts (default 64)", set_mode},
    {"loader", "KIND", "auto, flat, elf, multiboot or multiboot2 (auto: by content)", set_loader},
    {"timeout", "SECONDS", "give up after this long (default 10; 0 is never)", set_timeout},
    {"pace", "PACE", "fast, guided or stepped: how closely the VMM follows the guest", set_pace},
    {0},
};

static bool set_format(void *settings, const char *value, rs_error *error)
{
    static const char *const names[FORMAT_COUNT] = {"text", "json", "tap", "junit/xml", "csv", "markdown/md"};
    format_settings *chosen = settings;
    output_format offered[FORMAT_COUNT];
    char choices[64] = "";
    unsigned count = 0, index = 0;
    for (output_format format = FORMAT_TEXT; format < FORMAT_COUNT; format++) {
        if (format == FORMAT_TEXT || (chosen->offered >> format & 1)) {
            size_t used = strlen(choices);
            snprintf(choices + used, sizeof choices - used, "%s%s", used > 0 ? "|" : "", names[format]);
            offered[count++] = format;
        }
    }
    if (!parse_choice(value, choices, &index, error))
        return false;
    chosen->format = offered[index];
    return true;
}

const cli_option format_options[] = {
    {"format", "FORMAT", "how to print the result (default text)", set_format},
    {0},
};
