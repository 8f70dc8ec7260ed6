/* Names for addresses in a guest. */
#ifndef REPORT_PLACE_H
#define REPORT_PLACE_H

#include <ringside/ringside.h>

/* "main+0x12" or "built-in #UD handler", safe to show. Empty if the address has no name. */
rs_text place_name(const rs_image *image, uint64_t address);
/* " <main+0x12>" for a name from place_name, to follow its address. Empty if the name is. */
rs_text place_suffix(const char *name);
/* The vector or RS_HANDLER_* index of the built-in handler that starts here, or -1. */
int place_handler(uint64_t address);
/* Whether these bytes are how a built-in handler, or the end of a snippet, reports to the VMM. */
bool place_is_builtin_code(const uint8_t *bytes, size_t size);

#endif
