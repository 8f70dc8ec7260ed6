/* A 16550A whose line is the console. It sends at once, and its receive FIFO is the console's input. */
#ifndef MACHINE_UART_H
#define MACHINE_UART_H

#include "kvm/vm.h"
#include "machine/console.h"

#define UART_FIFO_SIZE 16

/* All zeros at reset. */
typedef struct {
    uint8_t divisor[2], interrupts_enabled, line_control, modem_control, scratch;
    bool fifo_enabled, overrun;
    bool transmitter_interrupts; /* it became empty, and the guest has not acknowledged that */
    bool irq_level;
    uint8_t looped[UART_FIFO_SIZE]; /* sent in loopback mode and not yet received */
    uint8_t looped_count;
} uart;

uint8_t uart_read(uart *u, console *c, vm *vm, unsigned offset);
void uart_write(uart *u, console *c, vm *vm, unsigned offset, uint8_t value);
/* Brings IRQ 4 up to date, as when input may have come. */
void uart_update_irq(uart *u, console *c, vm *vm);

#endif
