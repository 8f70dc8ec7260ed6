/* Phrases for the library's values. */
#include "report/words.h"

#include <inttypes.h>
#include <stdio.h>

rs_text words_for_bytes(const uint8_t *bytes, size_t size)
{
    rs_text out = {""};
    for (size_t i = 0, used = 0; i < size && used + sizeof " 00" <= sizeof out.text; i++)
        used += snprintf(out.text + used, sizeof out.text - used, i > 0 ? " %02x" : "%02x", bytes[i]);
    return out;
}

rs_text words_for_exits(const uint64_t exits[RS_EXIT_REASONS])
{
    rs_text out = {"none"};
    for (size_t reason = 0, used = 0; reason < RS_EXIT_REASONS && used < sizeof out.text; reason++)
        if (exits[reason] > 0)
            used += snprintf(out.text + used, sizeof out.text - used, "%s%s %" PRIu64, used > 0 ? ", " : "",
                             rs_exit_name(reason), exits[reason]);
    return out;
}

uint64_t total_exits(const uint64_t exits[RS_EXIT_REASONS])
{
    uint64_t total = 0;
    for (size_t reason = 0; reason < RS_EXIT_REASONS; reason++)
        total += exits[reason];
    return total;
}

const char *words_for_mode(rs_mode mode)
{
    return mode == RS_MODE_64 ? "64-bit" : mode == RS_MODE_COMPAT ? "compatibility" : rs_mode_name(mode);
}

const char *words_for_vendor(rs_vendor vendor)
{
    return vendor == RS_VENDOR_AMD ? "AMD" : "Intel";
}

const char *words_for_decider(rs_decider decider)
{
    static const char *const phrases[] = {[RS_BY_CPU] = "ran natively",
                                          [RS_BY_KVM] = "emulated in the kernel",
                                          [RS_BY_VMM] = "corrected by Ringside"};
    return phrases[decider];
}
