/* Describes the host for people. Nothing that the VMM does depends on these names. */
#include "machine/machine.h"

#include <cpuid.h>
#include <glob.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>

static void read_brand(rs_host *host)
{
    unsigned words[13] = {0};
    for (size_t i = 0; i < 3; i++)
        __get_cpuid(0x80000002 + i, &words[4 * i], &words[4 * i + 1], &words[4 * i + 2], &words[4 * i + 3]);
    const char *brand = (const char *)words;
    size_t start = strspn(brand, " "), end = strlen(brand);
    while (end > start && brand[end - 1] == ' ')
        end--;
    snprintf(host->processor, sizeof host->processor, "%.*s", (int)(end - start), brand + start);
}

static void read_hypervisor(rs_host *host)
{
    const unsigned hypervisor_bit = 1U << 31;
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __cpuid(1, eax, ebx, ecx, edx);
    if (!(ecx & hypervisor_bit))
        return;
    __cpuid(0x40000000, eax, ebx, ecx, edx);
    memcpy(host->hypervisor, (unsigned[]){ebx, ecx, edx}, 12);
}

static void read_backend(rs_host *host)
{
    glob_t modules;
    bool found = glob("/sys/module/kvm_*", 0, NULL, &modules) == 0;
    snprintf(host->backend, sizeof host->backend, "%s",
             found ? strrchr(modules.gl_pathv[0], '/') + 1 : "none");
    globfree(&modules);
}

/* QEMU's emulator says so in CPUID. Bochs passes for a real processor, but signs its firmware. */
static bool is_emulated(const rs_host *host)
{
    char maker[32] = "";
    FILE *file = fopen("/sys/class/dmi/id/bios_vendor", "re");
    if (file) {
        if (!fgets(maker, sizeof maker, file))
            maker[0] = '\0';
        fclose(file);
    }
    return strncmp(host->hypervisor, "TCG", 3) == 0 || (!host->hypervisor[0] && strstr(maker, "Bochs"));
}

void rs_host_query(rs_host *host)
{
    struct utsname system;
    *host = (rs_host){.vendor = x86_vendor_of(RS_VENDOR_HOST)->id};
    read_brand(host);
    read_hypervisor(host);
    read_backend(host);
    if (uname(&system) == 0)
        snprintf(host->kernel, sizeof host->kernel, "Linux %s", system.release);
    host->emulated_processor = is_emulated(host);
}

void rs_host_probe(rs_host *host, rs_machine *machine)
{
    rs_machine *own = machine ? NULL : rs_create(&(rs_config){.memory = RS_MIN_MEMORY}, &host->problem);
    machine = machine ? machine : own;
    host->usable = machine && machine_prepare(machine, &host->problem);
    if (host->usable) {
        host->emulates_ring0 = machine->persona.host.emulates_ring0;
        host->breakpoints = machine->persona.host.breakpoints;
        host->tsc_khz = vm_tsc_khz(&machine->vm);
    }
    rs_destroy(own);
}
