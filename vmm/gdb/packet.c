/* Packets and hex, as in the appendix "Remote Serial Protocol" of gdb's manual. */
#include "gdb/packet.h"

#include <stdio.h>

static int hex_value(char c)
{
    return c >= '0' && c <= '9'   ? c - '0'
           : c >= 'a' && c <= 'f' ? c - 'a' + 10
           : c >= 'A' && c <= 'F' ? c - 'A' + 10
                                  : -1;
}

static packet_event finish(packet_reader *reader)
{
    const char *text = reader->given_sum;
    uint8_t given = 0;
    reader->payload[reader->too_long ? 0 : reader->size] = '\0';
    reader->state = READ_BETWEEN;
    return packet_read_bytes(&text, &given, 1) && given == reader->sum ? PACKET_WHOLE : PACKET_CORRUPT;
}

packet_event packet_take(packet_reader *reader, char byte)
{
    if (byte == '$') {
        reader->state = READ_PAYLOAD;
        reader->size = reader->sum = 0;
        reader->too_long = false;
    } else if (reader->state == READ_BETWEEN) {
        return byte == '-' ? PACKET_REFUSED : PACKET_NONE;
    } else if (reader->state == READ_SUM_HIGH) {
        reader->given_sum[0] = byte;
        reader->state = READ_SUM_LOW;
    } else if (reader->state == READ_SUM_LOW) {
        reader->given_sum[1] = byte;
        return finish(reader);
    } else if (byte == '#') {
        reader->state = READ_SUM_HIGH;
    } else {
        reader->sum += (uint8_t)byte;
        reader->too_long |= reader->size == PACKET_SIZE;
        if (!reader->too_long)
            reader->payload[reader->size++] = byte;
    }
    return PACKET_NONE;
}

size_t packet_frame(const char *payload, char framed[PACKET_FRAMED_SIZE])
{
    uint8_t sum = 0;
    for (const char *c = payload; *c; c++)
        sum += (uint8_t)*c;
    return snprintf(framed, PACKET_FRAMED_SIZE, "$%.*s#%02x", PACKET_SIZE, payload, sum);
}

bool packet_read_number(const char **text, uint64_t *number)
{
    const char *start = *text;
    for (*number = 0; hex_value(**text) >= 0; ++*text) {
        if (*number >> 60)
            return false;
        *number = *number << 4 | hex_value(**text);
    }
    return *text > start;
}

bool packet_read_bytes(const char **text, void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++, *text += 2) {
        int high = hex_value((*text)[0]), low = high < 0 ? -1 : hex_value((*text)[1]);
        if (low < 0)
            return false;
        ((uint8_t *)bytes)[i] = high << 4 | low;
    }
    return true;
}

char *packet_write_bytes(char *text, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *byte = bytes; size-- > 0; byte++) {
        *text++ = digits[*byte >> 4];
        *text++ = digits[*byte & 15];
    }
    *text = '\0';
    return text;
}
