/* The registers of the 16550A, under the names of its data sheet. */
#include "machine/uart.h"

#include <string.h>

#define IRQ 4

/* clang-format off */
enum { DATA, IER, IIR, FCR = IIR, LCR, MCR, LSR, MSR, SCRATCH };
/* clang-format on */

enum {
    IER_RECEIVED = 0x01,
    IER_TRANSMITTER_EMPTY = 0x02,
    IER_LINE_STATUS = 0x04,
    IER_ALL = 0x0f,
    IIR_NONE = 0x01,
    IIR_TRANSMITTER_EMPTY = 0x02,
    IIR_RECEIVED = 0x04,
    IIR_LINE_STATUS = 0x06,
    IIR_FIFO_ENABLED = 0xc0,
    FCR_ENABLE = 0x01,
    FCR_CLEAR_RECEIVER = 0x02,
    LCR_DLAB = 0x80,
    MCR_LOOPBACK = 0x10,
    MCR_ALL = 0x1f,
    LSR_DATA_READY = 0x01,
    LSR_OVERRUN = 0x02,
    LSR_TRANSMITTER_IDLE = 0x60,
    MSR_CONNECTED = 0xb0, /* DCD, DSR and CTS */
};

static bool is_looped_back(const uart *u)
{
    return u->modem_control & MCR_LOOPBACK;
}

static bool has_data(const uart *u, console *c)
{
    return u->looped_count > 0 || (!is_looped_back(u) && console_can_get(c));
}

static uint8_t pending_interrupt(const uart *u, console *c)
{
    if ((u->interrupts_enabled & IER_LINE_STATUS) && u->overrun)
        return IIR_LINE_STATUS;
    if ((u->interrupts_enabled & IER_RECEIVED) && has_data(u, c))
        return IIR_RECEIVED;
    if ((u->interrupts_enabled & IER_TRANSMITTER_EMPTY) && u->transmitter_interrupts)
        return IIR_TRANSMITTER_EMPTY;
    return IIR_NONE;
}

static void set_irq(uart *u, vm *vm, bool level)
{
    if (level != u->irq_level)
        vm_set_irq(vm, IRQ, level);
    u->irq_level = level;
}

/* A PC gates the line with OUT2. QEMU does not, and kernels written on it leave the bit clear. */
void uart_update_irq(uart *u, console *c, vm *vm)
{
    set_irq(u, vm, pending_interrupt(u, c) != IIR_NONE);
}

static uint8_t receive(uart *u, console *c)
{
    if (u->looped_count == 0)
        return is_looped_back(u) ? 0 : console_get(c);
    uint8_t byte = u->looped[0];
    memmove(u->looped, u->looped + 1, --u->looped_count);
    return byte;
}

static void transmit(uart *u, console *c, uint8_t byte)
{
    u->transmitter_interrupts = true;
    if (!is_looped_back(u)) {
        console_put(c, byte);
    } else if (u->looped_count < (u->fifo_enabled ? UART_FIFO_SIZE : 1)) {
        u->looped[u->looped_count++] = byte;
    } else {
        u->overrun = true;
        if (!u->fifo_enabled)
            u->looped[0] = byte;
    }
}

/* In loopback mode DTR, RTS, OUT1 and OUT2 come back as DSR, CTS, RI and DCD. */
static uint8_t modem_status(const uart *u)
{
    unsigned out = u->modem_control;
    return is_looped_back(u) ? (out & 1) << 5 | (out & 2) << 3 | (out & 0xc) << 4 : MSR_CONNECTED;
}

static uint8_t read_register(uart *u, console *c, vm *vm, unsigned offset)
{
    uint8_t value = 0;
    switch (offset) {
    case DATA:
        set_irq(u, vm, false); /* the PIC needs a new edge for the next byte */
        return receive(u, c);
    case IER:
        return u->interrupts_enabled;
    case IIR:
        value = pending_interrupt(u, c);
        u->transmitter_interrupts &= value != IIR_TRANSMITTER_EMPTY;
        return value | (u->fifo_enabled ? IIR_FIFO_ENABLED : 0);
    case LCR:
        return u->line_control;
    case MCR:
        return u->modem_control;
    case LSR:
        value = LSR_TRANSMITTER_IDLE | (has_data(u, c) ? LSR_DATA_READY : 0) | (u->overrun ? LSR_OVERRUN : 0);
        u->overrun = false;
        return value;
    case MSR:
        return modem_status(u);
    default:
        return u->scratch;
    }
}

static bool selects_divisor(const uart *u, unsigned offset)
{
    return (u->line_control & LCR_DLAB) && offset < sizeof u->divisor;
}

uint8_t uart_read(uart *u, console *c, vm *vm, unsigned offset)
{
    uint8_t value = selects_divisor(u, offset) ? u->divisor[offset] : read_register(u, c, vm, offset);
    uart_update_irq(u, c, vm);
    return value;
}

static void write_register(uart *u, console *c, vm *vm, unsigned offset, uint8_t value)
{
    switch (offset) {
    case DATA:
        u->transmitter_interrupts = false;
        uart_update_irq(u, c, vm);
        transmit(u, c, value);
        break;
    case IER:
        u->transmitter_interrupts |= (value & ~u->interrupts_enabled & IER_TRANSMITTER_EMPTY) != 0;
        u->interrupts_enabled = value & IER_ALL;
        break;
    case FCR:
        /* The console's input counts as still on the line, so that a driver's reset loses none of it. */
        if ((value & FCR_CLEAR_RECEIVER) || u->fifo_enabled != (value & FCR_ENABLE))
            u->looped_count = 0;
        u->fifo_enabled = value & FCR_ENABLE;
        break;
    case LCR:
        u->line_control = value;
        break;
    case MCR:
        u->modem_control = value & MCR_ALL;
        break;
    case SCRATCH:
        u->scratch = value;
        break;
    default:
        break;
    }
}

void uart_write(uart *u, console *c, vm *vm, unsigned offset, uint8_t value)
{
    if (selects_divisor(u, offset))
        u->divisor[offset] = value;
    else
        write_register(u, c, vm, offset, value);
    uart_update_irq(u, c, vm);
}
