/* An address by the image's symbols, or else by the built-in machine's layout. */
#include "report/place.h"

#include "report/text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MAX_NAME 128

int place_handler(uint64_t address)
{
    uint64_t offset = address - RS_HANDLERS_ADDRESS;
    bool is_start = offset % RS_HANDLER_SIZE == 0 && offset / RS_HANDLER_SIZE < RS_HANDLER_COUNT;
    return is_start ? (int)(offset / RS_HANDLER_SIZE) : -1;
}

bool place_is_builtin_code(const uint8_t *bytes, size_t size)
{
    enum {
        OUT_IMMEDIATE = 0xe6
    };
    return size >= 2 && bytes[0] == OUT_IMMEDIATE && bytes[1] == RS_PORT_BUILTIN;
}

static rs_text name_handler(int handler)
{
    static const char *const others[] = {"LSTAR", "CSTAR", "STAR", "SYSENTER", "call gate"};
    rs_text out;
    snprintf(out.text, sizeof out.text, "built-in %.32s handler",
             handler < X86_VECTORS ? rs_fault_name(&(rs_fault){.vector = handler}).text
                                   : others[handler - X86_VECTORS]);
    return out;
}

rs_text place_name(const rs_image *image, uint64_t address)
{
    rs_text out = {""};
    uint64_t offset = 0;
    const char *symbol = rs_image_symbol(image, address, &offset);
    if (!symbol)
        return place_handler(address) >= 0 ? name_handler(place_handler(address)) : out;

    char *visible = text_visible(symbol, strnlen(symbol, MAX_NAME + 4), false);
    size_t length = strnlen(visible, MAX_NAME);
    while ((visible[length] & 0xc0) == 0x80)
        length--; /* a long name is cut between characters */
    int used =
        snprintf(out.text, sizeof out.text, "%.*s%s", (int)length, visible, visible[length] ? "..." : "");
    if (offset > 0)
        snprintf(out.text + used, sizeof out.text - used, "+0x%" PRIx64, offset);
    free(visible);
    return out;
}

rs_text place_suffix(const char *name)
{
    rs_text out = {""};
    if (*name)
        snprintf(out.text, sizeof out.text, " <%.156s>", name);
    return out;
}
