/* The values of options, as people type them. */
#ifndef CLI_VALUES_H
#define CLI_VALUES_H

#include <ringside/ringside.h>

/* Decimal, or hex with 0x. */
bool parse_number(const char *text, uint64_t least, uint64_t most, uint64_t *number, rs_error *error);
/* "64M", "1.5 GiB", "512k". A bare number is MiB, as in QEMU, unless it is so large that it must be bytes. */
bool parse_size(const char *text, uint64_t *bytes, rs_error *error);
/* "10", "0.5", "500ms", "2m" */
bool parse_seconds(const char *text, double *seconds, rs_error *error);
/* One of the '|'-separated `choices`, in any case. Within a choice, other spellings follow a '/'. */
bool parse_choice(const char *text, const char *choices, unsigned *index, rs_error *error);
bool parse_vendor(const char *text, rs_vendor *vendor, rs_error *error);
bool parse_mode(const char *text, rs_mode *mode, rs_error *error);

/* "0f34", "0F 34", "0x0f,0x34", "\x0f\x34" and the like. The caller frees the bytes, whether or not it
 * succeeds. */
bool parse_hex(const char *text, uint8_t **bytes, size_t *size, rs_error *error);

#endif
