/* The port map, and the devices that are too small for a file of their own. */
#include "machine/devices.h"

#include "arch/state.h"

#include <string.h>

#define TEST_MEMORY 0xff000000

static void write_console(devices *d, unsigned offset, uint32_t value)
{
    (void)offset;
    console_put(d->console, value);
}

/* Guests probe for this console by reading the port's own number from it. */
static uint32_t read_console(devices *d, unsigned offset)
{
    (void)d;
    (void)offset;
    return RS_PORT_CONSOLE;
}

static void write_exit(devices *d, unsigned offset, uint32_t value)
{
    (void)offset;
    if (!d->state.exited)
        d->state.exit_value = value;
    d->state.exited = true;
}

static void write_builtin(devices *d, unsigned offset, uint32_t value)
{
    (void)offset;
    (void)value;
    d->state.builtin_called = true;
}

/* A reset ends the run too, as it does under QEMU's -no-reboot. */
static void power_off_if(devices *d, bool asked)
{
    if (asked)
        write_exit(d, 0, 0);
}

static void write_power_control(devices *d, unsigned offset, uint32_t value)
{
    enum {
        SLEEP_ENABLE = 0x2000,
    };
    (void)offset;
    power_off_if(d, value & SLEEP_ENABLE);
}

static void write_reset_control(devices *d, unsigned offset, uint32_t value)
{
    enum {
        RESET_PROCESSOR = 0x04,
    };
    (void)offset;
    power_off_if(d, value & RESET_PROCESSOR);
}

static void write_keyboard_command(devices *d, unsigned offset, uint32_t value)
{
    enum {
        PULSE_RESET = 0xfe,
    };
    (void)offset;
    power_off_if(d, value == PULSE_RESET);
}

/* Both buffers are empty, which ends the loops that drain the controller or wait to give it a command. */
static uint32_t read_keyboard_status(devices *d, unsigned offset)
{
    enum {
        PASSED_SELF_TEST_AND_UNLOCKED = 0x14,
    };
    (void)d;
    (void)offset;
    return PASSED_SELF_TEST_AND_UNLOCKED;
}

static void write_serial(devices *d, unsigned offset, uint32_t value)
{
    uart_write(&d->state.serial, d->console, d->vm, offset, value);
}

static uint32_t read_serial(devices *d, unsigned offset)
{
    return uart_read(&d->state.serial, d->console, d->vm, offset);
}

static void write_clock(devices *d, unsigned offset, uint32_t value)
{
    if (offset == 0)
        d->state.clock.index = value;
    else
        cmos_write(&d->state.clock, value);
}

static uint32_t read_clock(devices *d, unsigned offset)
{
    return offset == 0 ? UINT32_MAX : cmos_read(&d->state.clock);
}

static void select_config(devices *d, unsigned offset, uint32_t value)
{
    (void)offset;
    d->state.config_key = value;
    d->state.config_offset = 0;
}

/* QEMU's fw_cfg, a byte at a time. Any other item is zeros, and so is what follows each of these. */
static uint32_t read_config(devices *d, unsigned offset)
{
    enum {
        SIGNATURE = 0x00,
        FEATURES = 0x01,
        RAM_SIZE = 0x03,
        CPU_COUNT = 0x05,
        MAX_CPU_COUNT = 0x0f,
    };
    const uint64_t items[] = {
        [SIGNATURE] = 'Q' | 'E' << 8 | 'M' << 16 | 'U' << 24,
        [FEATURES] = 1, /* ports, and no DMA */
        [RAM_SIZE] = d->ram_size,
        [CPU_COUNT] = 1,
        [MAX_CPU_COUNT] = 1,
    };
    device_state *s = &d->state;
    (void)offset;
    if (s->config_key >= COUNT_OF(items) || s->config_offset == sizeof *items)
        return 0;
    return items[s->config_key] >> 8 * s->config_offset++ & UINT8_MAX;
}

/* These four are the parts of QEMU's pc-testdev that kvm-unit-tests checks. */
static void write_test_register(devices *d, unsigned offset, uint32_t value)
{
    (void)offset;
    d->state.test_register = value;
}

static uint32_t read_test_register(devices *d, unsigned offset)
{
    return d->state.test_register >> 8 * offset;
}

static void write_irq_line(devices *d, unsigned offset, uint32_t value)
{
    vm_set_irq(d->vm, offset, value != 0);
}

static bool access_test_memory(devices *d, const vcpu_exit *exit)
{
    uint64_t offset = exit->address - TEST_MEMORY;
    if (exit->reason != RS_EXIT_MMIO || offset > sizeof d->state.test_memory - exit->size)
        return false;
    uint8_t *bytes = d->state.test_memory + offset;
    memcpy(exit->is_write ? bytes : exit->data, exit->is_write ? exit->data : bytes, exit->size);
    return true;
}

static const struct port {
    uint16_t first, count;
    void (*write)(devices *d, unsigned offset, uint32_t value);
    uint32_t (*read)(devices *d, unsigned offset);
} ports[] = {
    {.first = RS_PORT_CONSOLE, .count = 1, .write = write_console, .read = read_console},
    {.first = RS_PORT_SERIAL, .count = 8, .write = write_serial, .read = read_serial},
    {.first = RS_PORT_EXIT, .count = 1, .write = write_exit},
    {.first = RS_PORT_BUILTIN, .count = 1, .write = write_builtin},
    {.first = 0x64, .count = 1, .write = write_keyboard_command, .read = read_keyboard_status},
    {.first = 0x70, .count = 2, .write = write_clock, .read = read_clock},
    {.first = 0xe0, .count = 4, .write = write_test_register, .read = read_test_register},
    {.first = 0x501, .count = 1, .write = write_exit}, /* where isa-debug-exit is by default */
    {.first = 0x510, .count = 1, .write = select_config},
    {.first = 0x511, .count = 1, .read = read_config},
    {.first = 0x604, .count = 1, .write = write_power_control},
    {.first = 0xcf9, .count = 1, .write = write_reset_control},
    {.first = 0x2000, .count = KVM_IOAPIC_NUM_PINS, .write = write_irq_line},
    {.first = 0xb004, .count = 1, .write = write_power_control}, /* in Bochs and older QEMU */
};

static const struct port *find_port(uint64_t number)
{
    for (size_t i = 0; i < COUNT_OF(ports); i++)
        if (number - ports[i].first < ports[i].count)
            return &ports[i];
    return NULL;
}

void devices_access(devices *d, const vcpu_exit *exit)
{
    if (access_test_memory(d, exit))
        return;
    const struct port *port = exit->reason == RS_EXIT_IO ? find_port(exit->address) : NULL;
    if (!port || !(exit->is_write ? port->write != NULL : port->read != NULL)) {
        if (!exit->is_write)
            memset(exit->data, 0xff, (size_t)exit->size * exit->count);
        return;
    }
    for (size_t i = 0; i < exit->count; i++) {
        uint8_t *data = exit->data + i * exit->size;
        uint32_t value = 0;
        if (exit->is_write) {
            memcpy(&value, data, exit->size);
            port->write(d, exit->address - port->first, value);
        } else {
            value = port->read(d, exit->address - port->first);
            memcpy(data, &value, exit->size);
        }
    }
}

void devices_poll(devices *d)
{
    uart_update_irq(&d->state.serial, d->console, d->vm);
}
