/* The registers of the MC146818. */
#include "machine/cmos.h"

#include <time.h>

enum {
    SECONDS = 0x00,
    MINUTES = 0x02,
    HOURS = 0x04,
    WEEKDAY = 0x06,
    DAY = 0x07,
    MONTH = 0x08,
    YEAR = 0x09,
    STATUS_A = 0x0a,
    STATUS_B = 0x0b,
    STATUS_C = 0x0c,
    STATUS_D = 0x0d,
    CENTURY = 0x32,
};

enum {
    A_UPDATING = 0x80,
    B_24_HOURS = 0x02,
    B_BINARY = 0x04,
    HOURS_PM = 0x80,
    UPDATE_NANOSECONDS = 2000000, /* at the end of each second, for kernels that wait to see one */
};

static const uint8_t first_values[CMOS_SIZE] = {
    [STATUS_A] = 0x26, [STATUS_B] = B_24_HOURS, [STATUS_D] = 0x80};

static uint8_t stored(const cmos *c, unsigned index)
{
    return first_values[index] ^ c->changed[index];
}

static uint8_t encode(const cmos *c, int value)
{
    return stored(c, STATUS_B) & B_BINARY ? value : value / 10 << 4 | value % 10;
}

uint8_t cmos_read(const cmos *c)
{
    struct timespec now;
    struct tm utc;
    clock_gettime(CLOCK_REALTIME, &now);
    gmtime_r(&now.tv_sec, &utc);
    switch (c->index % CMOS_SIZE) {
    case SECONDS:
        return encode(c, utc.tm_sec);
    case MINUTES:
        return encode(c, utc.tm_min);
    case HOURS:
        return stored(c, STATUS_B) & B_24_HOURS
                   ? encode(c, utc.tm_hour)
                   : encode(c, (utc.tm_hour + 11) % 12 + 1) | (utc.tm_hour >= 12 ? HOURS_PM : 0);
    case WEEKDAY:
        return encode(c, utc.tm_wday + 1);
    case DAY:
        return encode(c, utc.tm_mday);
    case MONTH:
        return encode(c, utc.tm_mon + 1);
    case YEAR:
        return encode(c, utc.tm_year % 100);
    case CENTURY:
        return encode(c, 19 + utc.tm_year / 100);
    case STATUS_A:
        return (stored(c, STATUS_A) & ~A_UPDATING) |
               (now.tv_nsec >= 1000000000 - UPDATE_NANOSECONDS ? A_UPDATING : 0);
    default:
        return stored(c, c->index % CMOS_SIZE);
    }
}

void cmos_write(cmos *c, uint8_t value)
{
    unsigned index = c->index % CMOS_SIZE;
    if (index != STATUS_C && index != STATUS_D)
        c->changed[index] = first_values[index] ^ value;
}
