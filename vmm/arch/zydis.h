/* Zydis's own view of an instruction, for the few files that need more than x86_insn. */
#ifndef ARCH_ZYDIS_H
#define ARCH_ZYDIS_H

#include <Zydis/Zydis.h>
#include <stdint.h>

typedef struct {
    ZydisDecodedInstruction insn;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
} x86_decoded;

static inline ZyanStatus x86_zydis(const uint8_t *bytes, size_t size, unsigned bits, x86_decoded *out)
{
    ZydisDecoder decoder;
    if (bits == 64)
        ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
    else
        ZydisDecoderInit(&decoder, bits == 32 ? ZYDIS_MACHINE_MODE_LEGACY_32 : ZYDIS_MACHINE_MODE_LEGACY_16,
                         bits == 32 ? ZYDIS_STACK_WIDTH_32 : ZYDIS_STACK_WIDTH_16);
    return ZydisDecoderDecodeFull(&decoder, bytes, size, &out->insn, out->operands);
}

#endif
