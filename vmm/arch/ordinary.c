/* Sorts ordinary instructions with Zydis, and applies the rules of SDM volume 3, sections 2.5 and 14.1.4. */
#include "arch/ordinary.h"

#include "arch/zydis.h"

#include <string.h>

#define EXTENDED_1 0x80000001U

enum {
    XCR0_AVX = 0x06,
    XCR0_AVX512 = 0xe6,
};

/* The extensions that KVM's emulator lacks in whole or in part. */
static const struct extension {
    ZydisISASet set;
    x86_feature feature;
    bool portable;
} extensions[] = {
    /* clang-format off */
    {ZYDIS_ISA_SET_X87,        {1, 0, RS_RDX, 0}, true},
    {ZYDIS_ISA_SET_FCMOV,      {1, 0, RS_RDX, 15}, true},
    {ZYDIS_ISA_SET_CLFSH,      {1, 0, RS_RDX, 19}, true},
    {ZYDIS_ISA_SET_PENTIUMMMX, {1, 0, RS_RDX, 23}, true},
    {ZYDIS_ISA_SET_FXSAVE,     {1, 0, RS_RDX, 24}, true},
    {ZYDIS_ISA_SET_FXSAVE64,   {1, 0, RS_RDX, 24}, true},
    {ZYDIS_ISA_SET_SSE,        {1, 0, RS_RDX, 25}, true},
    {ZYDIS_ISA_SET_SSEMXCSR,   {1, 0, RS_RDX, 25}, true},
    {ZYDIS_ISA_SET_SSE2,       {1, 0, RS_RDX, 26}, true},
    {ZYDIS_ISA_SET_SSE2MMX,    {1, 0, RS_RDX, 26}, true},
    {ZYDIS_ISA_SET_SSE3,       {1, 0, RS_RCX, 0}, true},
    {ZYDIS_ISA_SET_SSE3X87,    {1, 0, RS_RCX, 0}, true},
    {ZYDIS_ISA_SET_PCLMULQDQ,  {1, 0, RS_RCX, 1}, true},
    {ZYDIS_ISA_SET_MONITOR,    {1, 0, RS_RCX, 3}, false},
    {ZYDIS_ISA_SET_SSSE3,      {1, 0, RS_RCX, 9}, true},
    {ZYDIS_ISA_SET_SSSE3MMX,   {1, 0, RS_RCX, 9}, true},
    {ZYDIS_ISA_SET_FMA,        {1, 0, RS_RCX, 12}, true},
    {ZYDIS_ISA_SET_CMPXCHG16B, {1, 0, RS_RCX, 13}, true},
    {ZYDIS_ISA_SET_SSE4,       {1, 0, RS_RCX, 19}, true},
    {ZYDIS_ISA_SET_SSE42,      {1, 0, RS_RCX, 20}, true},
    {ZYDIS_ISA_SET_MOVBE,      {1, 0, RS_RCX, 22}, true},
    {ZYDIS_ISA_SET_POPCNT,     {1, 0, RS_RCX, 23}, true},
    {ZYDIS_ISA_SET_AES,        {1, 0, RS_RCX, 25}, true},
    {ZYDIS_ISA_SET_AVXAES,     {1, 0, RS_RCX, 25}, true},
    {ZYDIS_ISA_SET_XSAVE,      {1, 0, RS_RCX, 26}, true},
    {ZYDIS_ISA_SET_AVX,        {1, 0, RS_RCX, 28}, true},
    {ZYDIS_ISA_SET_F16C,       {1, 0, RS_RCX, 29}, true},
    {ZYDIS_ISA_SET_RDRAND,     {1, 0, RS_RCX, 30}, true},
    {ZYDIS_ISA_SET_RDWRFSGS,   {7, 0, RS_RBX, 0}, false},
    {ZYDIS_ISA_SET_BMI1,       {7, 0, RS_RBX, 3}, true},
    {ZYDIS_ISA_SET_AVX2,       {7, 0, RS_RBX, 5}, true},
    {ZYDIS_ISA_SET_BMI2,       {7, 0, RS_RBX, 8}, true},
    {ZYDIS_ISA_SET_INVPCID,    {7, 0, RS_RBX, 10}, false},
    {ZYDIS_ISA_SET_RTM,        {7, 0, RS_RBX, 11}, false},
    {ZYDIS_ISA_SET_RDSEED,     {7, 0, RS_RBX, 18}, true},
    {ZYDIS_ISA_SET_ADOX_ADCX,  {7, 0, RS_RBX, 19}, true},
    {ZYDIS_ISA_SET_SMAP,       {7, 0, RS_RBX, 20}, false},
    {ZYDIS_ISA_SET_CLFLUSHOPT, {7, 0, RS_RBX, 23}, true},
    {ZYDIS_ISA_SET_CLWB,       {7, 0, RS_RBX, 24}, true},
    {ZYDIS_ISA_SET_SHA,        {7, 0, RS_RBX, 29}, true},
    {ZYDIS_ISA_SET_PKU,        {7, 0, RS_RCX, 3}, false},
    {ZYDIS_ISA_SET_WAITPKG,    {7, 0, RS_RCX, 5}, false},
    {ZYDIS_ISA_SET_GFNI,       {7, 0, RS_RCX, 8}, true},
    {ZYDIS_ISA_SET_AVX_GFNI,   {7, 0, RS_RCX, 8}, true},
    {ZYDIS_ISA_SET_VAES,       {7, 0, RS_RCX, 9}, true},
    {ZYDIS_ISA_SET_VPCLMULQDQ, {7, 0, RS_RCX, 10}, true},
    {ZYDIS_ISA_SET_SERIALIZE,  {7, 0, RS_RDX, 14}, true},
    {ZYDIS_ISA_SET_XSAVEOPT,   {0xd, 1, RS_RAX, 0}, true},
    {ZYDIS_ISA_SET_XSAVEC,     {0xd, 1, RS_RAX, 1}, true},
    {ZYDIS_ISA_SET_XSAVES,     {0xd, 1, RS_RAX, 3}, false},
    {ZYDIS_ISA_SET_LZCNT,      {EXTENDED_1, 0, RS_RCX, 5}, true},
    {ZYDIS_ISA_SET_SSE4A,      {EXTENDED_1, 0, RS_RCX, 6}, true},
    {ZYDIS_ISA_SET_XOP,        {EXTENDED_1, 0, RS_RCX, 11}, false},
    {ZYDIS_ISA_SET_FMA4,       {EXTENDED_1, 0, RS_RCX, 16}, false},
    {ZYDIS_ISA_SET_MONITORX,   {EXTENDED_1, 0, RS_RCX, 29}, false},
    {ZYDIS_ISA_SET_RDTSCP,     {EXTENDED_1, 0, RS_RDX, 27}, true},
    {ZYDIS_ISA_SET_AMD3DNOW,   {EXTENDED_1, 0, RS_RDX, 31}, false},
    {ZYDIS_ISA_SET_CLZERO,     {0x80000008, 0, RS_RBX, 0}, false},
    {ZYDIS_ISA_SET_RDPRU,      {0x80000008, 0, RS_RBX, 4}, false},
    /* clang-format on */
};

/* Zydis files FCOMI under the Pentium Pro rather than the x87, and LZCNT under AMD's own. */
static const struct extension *extension_of(const ZydisDecodedInstruction *d)
{
    ZydisISASet set = d->meta.isa_set;
    if (d->mnemonic == ZYDIS_MNEMONIC_LZCNT)
        set = ZYDIS_ISA_SET_LZCNT;
    else if (d->meta.isa_ext == ZYDIS_ISA_EXT_X87 && set == ZYDIS_ISA_SET_PPRO)
        set = ZYDIS_ISA_SET_FCMOV;
    for (size_t i = 0; i < COUNT_OF(extensions); i++)
        if (extensions[i].set == set)
            return &extensions[i];
    return NULL;
}

static void note_controls(const x86_decoded *d, x86_ordinary *o)
{
    ZydisMnemonic mnemonic = d->insn.mnemonic;
    ZydisISASet set = d->insn.meta.isa_set;
    bool uses_vectors = set == ZYDIS_ISA_SET_SSEMXCSR || set == ZYDIS_ISA_SET_AVX;
    bool is_avx512 =
        d->insn.meta.isa_ext == ZYDIS_ISA_EXT_AVX512EVEX || d->insn.meta.isa_ext == ZYDIS_ISA_EXT_AVX512VEX;
    for (unsigned i = 0; i < d->insn.operand_count; i++) {
        const ZydisDecodedOperand *operand = &d->operands[i];
        ZydisRegisterClass class = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                                       ? ZydisRegisterGetClass(operand->reg.value)
                                       : ZYDIS_REGCLASS_INVALID;
        o->uses_mmx |= class == ZYDIS_REGCLASS_MMX;
        uses_vectors |= class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM;
    }
    o->uses_mmx |= set == ZYDIS_ISA_SET_PENTIUMMMX && d->insn.meta.category != ZYDIS_CATEGORY_PREFETCH;
    o->uses_sse = uses_vectors && d->insn.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    o->needs_in_xcr0 = is_avx512 ? XCR0_AVX512 : uses_vectors && !o->uses_sse ? XCR0_AVX : 0;
    o->waits = mnemonic == ZYDIS_MNEMONIC_FWAIT;
    o->uses_x87 =
        !o->waits && (d->insn.meta.category == ZYDIS_CATEGORY_X87_ALU || set == ZYDIS_ISA_SET_FCMOV ||
                      set == ZYDIS_ISA_SET_FXSAVE || set == ZYDIS_ISA_SET_FXSAVE64);
    o->reads_xcr0 = mnemonic == ZYDIS_MNEMONIC_XGETBV;
    bool is_xsave =
        set == ZYDIS_ISA_SET_XSAVE || set == ZYDIS_ISA_SET_XSAVEC || set == ZYDIS_ISA_SET_XSAVEOPT;
    o->has_open_size = is_xsave && !o->reads_xcr0 && mnemonic != ZYDIS_MNEMONIC_XSETBV;
    o->needs_osxsave = is_xsave || o->needs_in_xcr0;
    o->needs_fpu = o->uses_x87 || o->uses_mmx || o->uses_sse || o->needs_in_xcr0 || o->has_open_size;
    o->reads_time = mnemonic == ZYDIS_MNEMONIC_RDTSC || mnemonic == ZYDIS_MNEMONIC_RDTSCP;
    o->names_line =
        set == ZYDIS_ISA_SET_CLFSH || set == ZYDIS_ISA_SET_CLFLUSHOPT || set == ZYDIS_ISA_SET_CLWB;
}

static bool append(x86_ordinary *o, const void *bytes, size_t size)
{
    if (o->length + size > sizeof o->bytes)
        return false;
    memcpy(o->bytes + o->length, bytes, size);
    o->length += size;
    return true;
}

/* Drops the prefixes that shape an address, and puts a displacement from RIP in place of the address. */
static bool make_copy(const x86_insn *insn, const ZydisDecodedInstruction *d, x86_ordinary *o)
{
    enum {
        MODRM_REG = 0x38,
        MODRM_RIP_RELATIVE = 0x05,
    };
    static const uint8_t address_prefixes[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x67};
    size_t head = insn->has_modrm_memory ? d->raw.modrm.offset : insn->length;
    for (size_t i = 0; i < head; i++)
        if (i >= d->raw.prefix_count || !memchr(address_prefixes, insn->bytes[i], sizeof address_prefixes))
            append(o, &insn->bytes[i], 1);
    if (insn->has_modrm_memory) {
        const uint8_t operand[5] = {(insn->bytes[head] & MODRM_REG) | MODRM_RIP_RELATIVE};
        size_t immediate = d->raw.imm[0].size / 8;
        o->displacement_at = o->length + 1;
        if (!append(o, operand, sizeof operand) ||
            !append(o, insn->bytes + insn->length - immediate, immediate))
            return false;
    }
    x86_decoded copy;
    return ZYAN_SUCCESS(x86_zydis(o->bytes, o->length, 64, &copy)) && copy.insn.length == o->length &&
           copy.insn.mnemonic == d->mnemonic && copy.insn.operand_width == d->operand_width;
}

/* A masked move touches only part of its operand, so the VMM cannot tell for it whether that faults. */
static bool has_plain_memory(const x86_insn *insn, const ZydisDecodedInstruction *d)
{
    return insn->memory_count == insn->has_modrm_memory && d->mnemonic != ZYDIS_MNEMONIC_VMASKMOVPS &&
           d->mnemonic != ZYDIS_MNEMONIC_VMASKMOVPD && d->mnemonic != ZYDIS_MNEMONIC_VPMASKMOVD &&
           d->mnemonic != ZYDIS_MNEMONIC_VPMASKMOVQ;
}

x86_ordinary x86_study_ordinary(const x86_insn *insn, unsigned bits)
{
    x86_ordinary o = {0};
    x86_decoded d;
    if (!ZYAN_SUCCESS(x86_zydis(insn->bytes, insn->length, bits, &d)))
        return o;
    note_controls(&d, &o);
    const struct extension *extension = extension_of(&d.insn);
    if (!extension)
        return o;
    o.feature = extension->feature;
    if (extension->set == ZYDIS_ISA_SET_SMAP) {
        o.kind = d.insn.mnemonic == ZYDIS_MNEMONIC_STAC ? X86_ORDINARY_SET_AC : X86_ORDINARY_CLEAR_AC;
    } else if (extension->set == ZYDIS_ISA_SET_RDWRFSGS) {
        o.kind = insn->reg & 2 ? X86_ORDINARY_WRITE_BASE : X86_ORDINARY_READ_BASE;
        o.segment = insn->reg & 1 ? RS_GS : RS_FS;
    } else if (d.insn.mnemonic == ZYDIS_MNEMONIC_XSETBV) {
        o.kind = X86_ORDINARY_WRITE_XCR0;
    } else if (extension->portable && !insn->privileged && bits != 16 && has_plain_memory(insn, &d.insn) &&
               make_copy(insn, &d.insn, &o)) {
        o.kind = X86_ORDINARY_PORTABLE;
    }
    return o;
}

bool x86_check_ordinary(x86 *m, const x86_ordinary *o, uint64_t xcr0)
{
    uint64_t cr0 = m->cpu.cr0, cr4 = m->cpu.cr4;
    if ((o->uses_mmx || o->uses_sse) && (cr0 & X86_CR0_EM))
        return x86_fault(m, X86_UD, 0, "MMX and SSE need CR0.EM clear.");
    if (o->uses_sse && !(cr4 & X86_CR4_OSFXSR))
        return x86_fault(m, X86_UD, 0, "SSE needs CR4.OSFXSR; set it, or compile with -mgeneral-regs-only.");
    if (o->needs_osxsave && !(cr4 & X86_CR4_OSXSAVE))
        return x86_fault(m, X86_UD, 0, "This instruction needs CR4.OSXSAVE.");
    if (o->needs_in_xcr0 & ~xcr0)
        return x86_fault(m, X86_UD, 0, "XCR0 does not enable this instruction's registers.");
    if ((o->kind == X86_ORDINARY_READ_BASE || o->kind == X86_ORDINARY_WRITE_BASE) &&
        !(cr4 & X86_CR4_FSGSBASE))
        return x86_fault(m, X86_UD, 0, "This instruction needs CR4.FSGSBASE.");
    if (o->uses_x87 && (cr0 & X86_CR0_EM))
        return x86_fault(m, X86_NM, 0, "CR0.EM keeps the x87 from use.");
    if ((cr0 & X86_CR0_TS) && (o->needs_fpu || (o->waits && (cr0 & X86_CR0_MP))))
        return x86_fault(m, X86_NM, 0, "CR0.TS keeps the x87 and the vector registers from use.");
    if (o->reads_time && (cr4 & X86_CR4_TSD) && rs_cpl(&m->cpu) > 0)
        return x86_fault(m, X86_GP, 0, "Under CR4.TSD this instruction needs CPL 0.");
    return true;
}

bool x86_run_ordinary(x86 *m, const x86_insn *insn, const x86_ordinary *o)
{
    rs_cpu *cpu = &m->cpu;
    if (o->kind == X86_ORDINARY_SET_AC || o->kind == X86_ORDINARY_CLEAR_AC) {
        if (rs_cpl(cpu) > 0)
            return x86_fault(m, X86_UD, 0, "CLAC and STAC exist at CPL 0 only.");
        cpu->rflags =
            (cpu->rflags & ~(uint64_t)X86_FLAG_AC) | (o->kind == X86_ORDINARY_SET_AC ? X86_FLAG_AC : 0);
        return true;
    }
    uint64_t *base = &cpu->segment[o->segment].base,
             value = x86_truncate(cpu->gpr[insn->rm], insn->operand_size);
    if (o->kind == X86_ORDINARY_READ_BASE)
        x86_set_gpr(cpu, insn->rm, *base, insn->operand_size);
    else if (x86_canonical(value))
        *base = value;
    else
        return x86_fault(m, X86_GP, 0, "The base of the segment is not canonical.");
    return true;
}

bool x86_is_misemulated(const x86_insn *insn, unsigned bits)
{
    x86_decoded d;
    return memchr(insn->bytes, 0xf3, insn->length) &&
           ZYAN_SUCCESS(x86_zydis(insn->bytes, insn->length, bits, &d)) &&
           (d.insn.mnemonic == ZYDIS_MNEMONIC_LZCNT || d.insn.mnemonic == ZYDIS_MNEMONIC_TZCNT ||
            d.insn.meta.isa_set == ZYDIS_ISA_SET_RDWRFSGS);
}
