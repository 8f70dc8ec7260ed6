/* The port map, and the devices that are too small for a file of their own. */
#include "machine/devices.h"

#include <string.h>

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

enum {
    UART_DATA = 0,
    UART_LCR = 3,
    UART_LSR = 5,
    LCR_DLAB = 0x80,
    LSR_TRANSMITTER_IDLE = 0x60,
};

static void write_uart(devices *d, unsigned offset, uint32_t value)
{
    if (offset == UART_LCR)
        d->state.line_control = value;
    else if (offset == UART_DATA && !(d->state.line_control & LCR_DLAB))
        console_put(d->console, value);
}

static uint32_t read_uart(devices *d, unsigned offset)
{
    return offset == UART_LSR ? LSR_TRANSMITTER_IDLE : offset == UART_LCR ? d->state.line_control : 0;
}

static const struct port {
    uint16_t first, count;
    void (*write)(devices *d, unsigned offset, uint32_t value);
    uint32_t (*read)(devices *d, unsigned offset);
} ports[] = {
    {.first = RS_PORT_CONSOLE, .count = 1, .write = write_console, .read = read_console},
    {.first = RS_PORT_SERIAL, .count = 8, .write = write_uart, .read = read_uart},
    {.first = RS_PORT_EXIT, .count = 1, .write = write_exit},
    {.first = RS_PORT_BUILTIN, .count = 1, .write = write_builtin},
};

static const struct port *find_port(uint64_t number)
{
    for (size_t i = 0; i < sizeof ports / sizeof *ports; i++)
        if (number - ports[i].first < ports[i].count)
            return &ports[i];
    return NULL;
}

void devices_access(devices *d, const vcpu_exit *exit)
{
    const struct port *port = exit->reason == RS_EXIT_IO ? find_port(exit->address) : NULL;
    if (!exit->is_write && !(port && port->read)) {
        memset(exit->data, 0xff, (size_t)exit->size * exit->count);
        return;
    }
    for (size_t i = 0; port && i < exit->count; i++) {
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
