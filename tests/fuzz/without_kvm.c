/* A machine for the loaders and the model to work on, in which every request to KVM does nothing. */
#include "fuzz.h"

#include "machine/machine.h"

#include <string.h>
#include <sys/ioctl.h>

/* In place of the C library's, so that no fuzzed code can reach a real KVM. */
int ioctl(int fd, unsigned long request, ...)
{
    (void)fd;
    (void)request;
    return 0;
}

rs_machine *machine_without_kvm(void)
{
    static rs_machine machine = {.config.memory = 2 * RS_MIN_MEMORY};
    if (!machine.ram.bytes)
        require(firmware_open(&machine.firmware, machine.config.memory) &&
                ram_open(&machine.ram, &machine.vm, machine.config.memory));
    ram_clear(&machine.ram);
    memset(&machine.persona.model.cpu, 0, sizeof(rs_cpu));
    return &machine;
}
