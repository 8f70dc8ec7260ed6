/* The byte patterns of the rare instructions, and where each one starts. */
#include "arch/scan.h"

#include <string.h>

static unsigned reg_field(uint8_t modrm)
{
    return modrm >> 3 & 7;
}

static bool names_memory(uint8_t modrm)
{
    return modrm < 0xc0;
}

static unsigned two_byte_kind(uint8_t opcode, uint8_t modrm, bool wide)
{
    switch (opcode) {
    case 0x01:
        if (names_memory(modrm))
            return reg_field(modrm) == 3 ? X86_SITE_LIDT : 0;
        return modrm == 0xc1 ? X86_SITE_VMCALL : modrm == 0xd9 ? X86_SITE_VMMCALL : 0;
    case 0x07:
        return wide ? X86_SITE_SYSRET64 : X86_SITE_SYSRET32;
    case 0x22:
        return reg_field(modrm) == 3 ? X86_SITE_CR3 : 0;
    case 0x23:
        return reg_field(modrm) == 7 || reg_field(modrm) == 5 ? X86_SITE_DR7 : 0;
    default:
        return 0;
    }
}

static unsigned kind_at(const uint8_t *bytes, size_t size, size_t at)
{
    uint8_t second = at + 1 < size ? bytes[at + 1] : 0, third = at + 2 < size ? bytes[at + 2] : 0;
    bool wide = at > 0 && (bytes[at - 1] & 0xf8) == 0x48;
    if (bytes[at] == 0x0f)
        return two_byte_kind(second, third, wide);
    bool far = names_memory(second) && (reg_field(second) == 3 || reg_field(second) == 5);
    return far && wide ? X86_SITE_WIDE_FAR : 0;
}

/* Decodes forward from `from`, and gives the first instruction boundary at or past `until`. */
static size_t sweep(const uint8_t *bytes, size_t size, size_t from, size_t until)
{
    x86_insn insn;
    while (from < until)
        from += x86_decode(bytes + from, size - from, 64, 0, &insn) && !insn.unknown ? insn.length : 1;
    return from;
}

/*
 * A byte that looks like a prefix may instead end the instruction before. x86 decoding falls into step within
 * a few instructions, so sweeps from a little way back tell which. The start with a REX prefix, or else the
 * bare opcode, is always kept, in case what comes before is data.
 */
static void report_starts(const uint8_t *bytes, size_t size, size_t opcode, unsigned kind,
                          x86_site_found *found, void *context)
{
    size_t earliest = opcode;
    while (earliest > 0 && opcode - earliest < RS_MAX_INSTRUCTION - 2 &&
           x86_is_prefix(bytes[earliest - 1], true))
        earliest--;
    bool has_rex = earliest < opcode && (bytes[opcode - 1] & 0xf0) == 0x40;
    unsigned starts = 1U << has_rex; /* one bit for each distance back from the opcode */
    size_t origin = opcode > X86_SCAN_BEFORE ? opcode - X86_SCAN_BEFORE : 0;
    for (size_t from = origin; earliest < opcode && from < origin + 4 && from <= earliest; from++) {
        size_t start = sweep(bytes, size, from, earliest);
        starts |= start <= opcode ? 1U << (opcode - start) : 1U | 1U << (opcode - earliest);
    }
    for (unsigned back = kind == X86_SITE_WIDE_FAR; starts >> back; back++)
        if (starts >> back & 1)
            found(context, kind, opcode - back);
}

void x86_scan(const uint8_t *bytes, size_t size, size_t from, size_t to, unsigned kinds,
              x86_site_found *found, void *context)
{
    static const uint8_t leads[] = {0x0f, 0xff};
    for (size_t i = 0; i < (kinds & X86_SITE_WIDE_FAR ? 2U : 1U); i++) {
        const uint8_t *at = bytes + from;
        for (; (at = memchr(at, leads[i], bytes + to - at)); at++) {
            unsigned kind = kind_at(bytes, size, at - bytes) & kinds;
            if (kind)
                report_starts(bytes, size, at - bytes, kind, found, context);
        }
    }
}
