/* Finds the places in memory where one of a few rare instructions could be, whether or not they are code. */
#ifndef ARCH_SCAN_H
#define ARCH_SCAN_H

#include "arch/decode.h"

enum {
    X86_SITE_LIDT = 1 << 0,
    X86_SITE_DR7 = 1 << 1, /* MOV to DR7 */
    X86_SITE_CR3 = 1 << 2, /* MOV to CR3 */
    X86_SITE_SYSRET64 = 1 << 3,
    X86_SITE_WIDE_FAR = 1 << 4, /* far CALL or JMP with REX.W */
    X86_SITE_VMCALL = 1 << 5,
    X86_SITE_VMMCALL = 1 << 6,
    X86_SITE_SYSRET32 = 1 << 7, /* only two bytes, so data often has it */
    X86_SITE_SYSRET = X86_SITE_SYSRET32 | X86_SITE_SYSRET64,
};

/* How many bytes before and after the scanned range a scan would like to see. */
#define X86_SCAN_BEFORE 48
#define X86_SCAN_AFTER  2

typedef void x86_site_found(void *context, unsigned kind, size_t start);

/*
 * Reports each instruction of `kinds` whose opcode lies in [from, to) of `bytes`, by the offset of its first
 * byte. Bytes before an opcode that may or may not be its prefixes give more than one report.
 */
void x86_scan(const uint8_t *bytes, size_t size, size_t from, size_t to, unsigned kinds,
              x86_site_found *found, void *context);

#endif
