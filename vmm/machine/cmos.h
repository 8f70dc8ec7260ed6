/* The clock and memory of an MC146818. It tells the host's time, cannot be set, and raises no interrupt. */
#ifndef MACHINE_CMOS_H
#define MACHINE_CMOS_H

#include <stdint.h>

#define CMOS_SIZE 128

/* All zeros at reset. */
typedef struct {
    uint8_t index;
    uint8_t changed[CMOS_SIZE]; /* the bits in which each byte differs from its first value */
} cmos;

/* The byte that `index` selects. */
uint8_t cmos_read(const cmos *c);
void cmos_write(cmos *c, uint8_t value);

#endif
