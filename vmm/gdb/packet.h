/* The framing of gdb's remote protocol, `$payload#checksum`, and its hex. Pure. */
#ifndef GDB_PACKET_H
#define GDB_PACKET_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PACKET_SIZE 4096 /* the longest payload, either way */

typedef struct {
    enum {
        READ_BETWEEN,
        READ_PAYLOAD,
        READ_SUM_HIGH,
        READ_SUM_LOW
    } state;
    char payload[PACKET_SIZE + 1]; /* a string */
    size_t size;
    bool too_long;
    uint8_t sum;
    char given_sum[3];
} packet_reader;

typedef enum {
    PACKET_NONE,
    PACKET_WHOLE,
    PACKET_CORRUPT,
    PACKET_REFUSED, /* the other side asks for the last packet again */
} packet_event;

/* Takes one byte. A packet that is too long arrives whole but empty. */
packet_event packet_take(packet_reader *reader, char byte);

#define PACKET_FRAMED_SIZE (PACKET_SIZE + sizeof "$#00")
/* Frames a payload that holds none of $#}*, and returns the size. */
size_t packet_frame(const char *payload, char framed[PACKET_FRAMED_SIZE]);

/* These two move `*text` past what they read. */
bool packet_read_number(const char **text, uint64_t *number);
bool packet_read_bytes(const char **text, void *bytes, size_t size);
/* Writes a string and returns its end. */
char *packet_write_bytes(char *text, const void *bytes, size_t size);

#endif
