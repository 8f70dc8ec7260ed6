/* Turns Zydis's view of an instruction into the model's. */
#include "arch/decode.h"

#include "arch/zydis.h"

#include <stdio.h>
#include <string.h>

enum {
    PREFIX_LOCK = 0xf0,
    PREFIX_DS = 0x3e,
};

bool x86_is_prefix(uint8_t byte, bool is_64)
{
    static const uint8_t legacy[] = {0x26, 0x2e, 0x36, 0x3e, 0x64, 0x65, 0x66, 0x67, 0xf0, 0xf2, 0xf3};
    return (is_64 && (byte & 0xf0) == 0x40) || memchr(legacy, byte, sizeof legacy);
}

/* Recognises an instruction that is #UD only for its LOCK prefix or its mode, so that a verdict can name it.
 */
static const char *decode_invalid(const uint8_t *bytes, size_t size, unsigned bits, x86_decoded *out)
{
    uint8_t plain[RS_MAX_INSTRUCTION];
    bool locked = false;
    memcpy(plain, bytes, size);
    for (size_t i = 0; i < size && x86_is_prefix(plain[i], bits == 64); i++) {
        locked |= plain[i] == PREFIX_LOCK;
        plain[i] = PREFIX_DS;
    }
    if (locked && ZYAN_SUCCESS(x86_zydis(plain, size, bits, out)))
        return "A LOCK prefix on this instruction is #UD.";
    if (!ZYAN_SUCCESS(x86_zydis(plain, size, bits == 64 ? 32 : 64, out)))
        return NULL;
    if (out->insn.mnemonic == ZYDIS_MNEMONIC_SWAPGS)
        return "SWAPGS exists in 64-bit mode only.";
    return out->insn.mnemonic == ZYDIS_MNEMONIC_INTO ? "INTO does not exist in 64-bit mode." : NULL;
}

static bool is_class(const ZydisDecodedOperand *operand, ZydisRegisterClass class)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && ZydisRegisterGetClass(operand->reg.value) == class;
}

static x86_op classify_mov(const x86_decoded *d, x86_insn *insn)
{
    const ZydisDecodedOperand *to = &d->operands[0], *from = &d->operands[1];
    insn->segment = insn->reg & 7;
    insn->writes_cr = is_class(to, ZYDIS_REGCLASS_CONTROL);
    if (is_class(to, ZYDIS_REGCLASS_SEGMENT))
        return X86_OP_MOV_TO_SEGMENT;
    if (is_class(from, ZYDIS_REGCLASS_SEGMENT))
        return X86_OP_MOV_FROM_SEGMENT;
    if (is_class(to, ZYDIS_REGCLASS_DEBUG))
        return X86_OP_MOV_TO_DR;
    if (is_class(from, ZYDIS_REGCLASS_DEBUG))
        return X86_OP_MOV_FROM_DR;
    return is_class(from, ZYDIS_REGCLASS_CONTROL) && insn->reg != 8 ? X86_OP_MOV_FROM_CR : X86_OP_OTHER;
}

static x86_op with_segment(x86_insn *insn, unsigned segment, x86_op op)
{
    insn->segment = segment;
    return op;
}

static x86_op classify(const x86_decoded *d, x86_insn *insn)
{
    bool far = d->insn.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR;
    /* clang-format off */
    switch (d->insn.mnemonic) {
    case ZYDIS_MNEMONIC_SYSCALL:  return X86_OP_SYSCALL;
    case ZYDIS_MNEMONIC_SYSRET:   return X86_OP_SYSRET;
    case ZYDIS_MNEMONIC_SYSENTER: return X86_OP_SYSENTER;
    case ZYDIS_MNEMONIC_SYSEXIT:  return X86_OP_SYSEXIT;
    case ZYDIS_MNEMONIC_INT:      return X86_OP_INT;
    case ZYDIS_MNEMONIC_INT3:     return X86_OP_INT3;
    case ZYDIS_MNEMONIC_INTO:     return X86_OP_INTO;
    case ZYDIS_MNEMONIC_INT1:     return X86_OP_ICEBP;
    case ZYDIS_MNEMONIC_IRET:
    case ZYDIS_MNEMONIC_IRETD:
    case ZYDIS_MNEMONIC_IRETQ:    return X86_OP_IRET;
    case ZYDIS_MNEMONIC_CALL:     return far ? X86_OP_CALL_FAR : X86_OP_OTHER;
    case ZYDIS_MNEMONIC_JMP:      return far ? X86_OP_JMP_FAR : X86_OP_OTHER;
    case ZYDIS_MNEMONIC_RET:      return far ? X86_OP_RET_FAR : X86_OP_RET;
    case ZYDIS_MNEMONIC_VMCALL:   return X86_OP_VMCALL;
    case ZYDIS_MNEMONIC_VMMCALL:  return X86_OP_VMMCALL;
    case ZYDIS_MNEMONIC_CLI:      return X86_OP_CLI;
    case ZYDIS_MNEMONIC_STI:      return X86_OP_STI;
    case ZYDIS_MNEMONIC_POPF:
    case ZYDIS_MNEMONIC_POPFD:
    case ZYDIS_MNEMONIC_POPFQ:    return X86_OP_POPF;
    case ZYDIS_MNEMONIC_PUSHF:
    case ZYDIS_MNEMONIC_PUSHFD:
    case ZYDIS_MNEMONIC_PUSHFQ:   return X86_OP_PUSHF;
    case ZYDIS_MNEMONIC_SWAPGS:   return X86_OP_SWAPGS;
    case ZYDIS_MNEMONIC_LDS:      return with_segment(insn, RS_DS, X86_OP_LOAD_FAR_POINTER);
    case ZYDIS_MNEMONIC_LES:      return with_segment(insn, RS_ES, X86_OP_LOAD_FAR_POINTER);
    case ZYDIS_MNEMONIC_LFS:      return with_segment(insn, RS_FS, X86_OP_LOAD_FAR_POINTER);
    case ZYDIS_MNEMONIC_LGS:      return with_segment(insn, RS_GS, X86_OP_LOAD_FAR_POINTER);
    case ZYDIS_MNEMONIC_LSS:      return with_segment(insn, RS_SS, X86_OP_LOAD_FAR_POINTER);
    case ZYDIS_MNEMONIC_LAR:      return X86_OP_LAR;
    case ZYDIS_MNEMONIC_LSL:      return X86_OP_LSL;
    case ZYDIS_MNEMONIC_VERR:     return X86_OP_VERR;
    case ZYDIS_MNEMONIC_VERW:     return X86_OP_VERW;
    case ZYDIS_MNEMONIC_LGDT:     return X86_OP_LGDT;
    case ZYDIS_MNEMONIC_LIDT:     return X86_OP_LIDT;
    case ZYDIS_MNEMONIC_LLDT:     return X86_OP_LLDT;
    case ZYDIS_MNEMONIC_LTR:      return X86_OP_LTR;
    case ZYDIS_MNEMONIC_SGDT:     return X86_OP_SGDT;
    case ZYDIS_MNEMONIC_SIDT:     return X86_OP_SIDT;
    case ZYDIS_MNEMONIC_SLDT:     return X86_OP_SLDT;
    case ZYDIS_MNEMONIC_STR:      return X86_OP_STR;
    case ZYDIS_MNEMONIC_SMSW:     return X86_OP_SMSW;
    case ZYDIS_MNEMONIC_RDMSR:    return X86_OP_RDMSR;
    case ZYDIS_MNEMONIC_WRMSR:    return X86_OP_WRMSR;
    case ZYDIS_MNEMONIC_HLT:      return X86_OP_HLT;
    case ZYDIS_MNEMONIC_MOV:      return classify_mov(d, insn);
    /* clang-format on */
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_POP:
        if (!is_class(&d->operands[0], ZYDIS_REGCLASS_SEGMENT))
            return X86_OP_OTHER;
        return with_segment(insn, d->operands[0].reg.value - ZYDIS_REGISTER_ES,
                            d->insn.mnemonic == ZYDIS_MNEMONIC_POP ? X86_OP_POP_SEGMENT
                                                                   : X86_OP_PUSH_SEGMENT);
    default:
        return X86_OP_OTHER;
    }
}

static x86_flow find_flow(const x86_decoded *d, unsigned bits, x86_insn *insn)
{
    switch (d->insn.mnemonic) {
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_RSM:
        return X86_FLOW_NONE;
    case ZYDIS_MNEMONIC_INVLPG:
    case ZYDIS_MNEMONIC_INVPCID:
    case ZYDIS_MNEMONIC_LMSW:
    case ZYDIS_MNEMONIC_CLTS:
    case ZYDIS_MNEMONIC_XBEGIN:
        return X86_FLOW_UNKNOWN;
    default:
        break;
    }
    ZydisISAExt extension = d->insn.meta.isa_ext;
    if (insn->op == X86_OP_OTHER && (extension == ZYDIS_ISA_EXT_VTX || extension == ZYDIS_ISA_EXT_SVM ||
                                     extension == ZYDIS_ISA_EXT_SMX || extension == ZYDIS_ISA_EXT_VMFUNC))
        return X86_FLOW_NONE; /* no personality offers these */
    if (insn->writes_cr)
        return X86_FLOW_UNKNOWN;
    bool moves_rip = false;
    for (unsigned i = 0; i < d->insn.operand_count; i++)
        moves_rip |= is_class(&d->operands[i], ZYDIS_REGCLASS_IP) &&
                     (d->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE);
    if (!moves_rip)
        return X86_FLOW_NEXT;

    /* The vendors disagree on the size of a near branch under a 66 prefix, so only the host can tell. */
    const ZydisDecodedOperand *to = &d->operands[0];
    if (to->type != ZYDIS_OPERAND_TYPE_IMMEDIATE || !to->imm.is_relative ||
        (d->insn.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE))
        return X86_FLOW_UNKNOWN;
    insn->target = x86_truncate(insn->next + to->imm.value.u, bits / 8);
    if (d->insn.mnemonic == ZYDIS_MNEMONIC_CALL)
        return X86_FLOW_CALL;
    return d->insn.mnemonic == ZYDIS_MNEMONIC_JMP ? X86_FLOW_JUMP : X86_FLOW_BRANCH;
}

static int8_t gpr_of(ZydisRegister reg)
{
    ZydisRegister wide = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
    bool is_gpr = wide >= ZYDIS_REGISTER_RAX && wide <= ZYDIS_REGISTER_R15;
    return (int8_t)(is_gpr ? (int)(wide - ZYDIS_REGISTER_RAX) : X86_NO_REGISTER);
}

static void add_memory(const x86_decoded *d, const ZydisDecodedOperand *from, x86_insn *insn)
{
    bool hidden_stack =
        from->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN && gpr_of(from->mem.base) == RS_RSP;
    x86_operand operand = {
        .displacement = from->mem.disp.value,
        .base = gpr_of(from->mem.base),
        .index = gpr_of(from->mem.index),
        .scale = from->mem.scale,
        .segment = from->mem.segment - ZYDIS_REGISTER_ES,
        .address_size = (hidden_stack ? d->insn.stack_width : d->insn.address_width) / 8,
        .size = from->size < 8 ? 1 : from->size / 8,
        .reads = from->actions & ZYDIS_OPERAND_ACTION_MASK_READ,
        .writes = from->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE,
    };
    if (ZydisRegisterGetClass(from->mem.base) == ZYDIS_REGCLASS_IP)
        operand.displacement = (int64_t)(insn->next + operand.displacement);
    if (hidden_stack && operand.writes)
        operand.displacement -= operand.size; /* a push */
    insn->loads |= operand.reads;
    insn->stores |= operand.writes;
    if (insn->memory_count < COUNT_OF(insn->memory))
        insn->memory[insn->memory_count++] = operand;
}

static void fill_operands(const x86_decoded *d, x86_insn *insn)
{
    for (unsigned i = 0; i < d->insn.operand_count; i++) {
        const ZydisDecodedOperand *operand = &d->operands[i];
        if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
            insn->immediate = operand->imm.value.u;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_POINTER) {
            insn->immediate = operand->ptr.segment;
            insn->target = operand->ptr.offset;
        } else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN &&
                   operand->mem.type != ZYDIS_MEMOP_TYPE_MIB && d->insn.mnemonic != ZYDIS_MNEMONIC_NOP &&
                   d->insn.meta.category != ZYDIS_CATEGORY_PREFETCH) {
            insn->has_modrm_memory |= operand->encoding == ZYDIS_OPERAND_ENCODING_MODRM_RM;
            add_memory(d, operand, insn);
        }
    }
}

bool x86_decode(const uint8_t *bytes, size_t size, unsigned bits, uint64_t rip, x86_insn *insn)
{
    x86_decoded d;
    size = size < RS_MAX_INSTRUCTION ? size : RS_MAX_INSTRUCTION;
    *insn = (x86_insn){.rip = rip, .op = X86_OP_OTHER, .flow = X86_FLOW_UNKNOWN};
    ZyanStatus status = x86_zydis(bytes, size, bits, &d);
    if (status == ZYDIS_STATUS_NO_MORE_DATA && size < RS_MAX_INSTRUCTION)
        return false;
    if (!ZYAN_SUCCESS(status))
        insn->invalid = decode_invalid(bytes, size, bits, &d);
    bool known = ZYAN_SUCCESS(status) || insn->invalid;
    insn->length = known ? d.insn.length : size;
    insn->next = x86_truncate(rip + insn->length, bits == 64 ? 8 : 4);
    memcpy(insn->bytes, bytes, insn->length);
    insn->unknown = !known;
    if (!known)
        return true;

    insn->privileged = d.insn.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED;
    insn->is_io =
        d.insn.meta.category == ZYDIS_CATEGORY_IO || d.insn.meta.category == ZYDIS_CATEGORY_IOSTRINGOP;
    insn->is_optional =
        d.insn.mnemonic == ZYDIS_MNEMONIC_RDTSC ||
        (d.insn.meta.isa_ext != ZYDIS_ISA_EXT_BASE && d.insn.meta.isa_ext != ZYDIS_ISA_EXT_LONGMODE);
    insn->rex_w = d.insn.raw.rex.W;
    insn->operand_size = d.insn.operand_width / 8;
    insn->reg = d.insn.raw.modrm.reg | d.insn.raw.rex.R << 3;
    insn->rm = d.insn.raw.modrm.rm | d.insn.raw.rex.B << 3;
    insn->op = classify(&d, insn);
    if (insn->op == X86_OP_RET && (d.insn.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE))
        insn->op = X86_OP_OTHER;
    if (!insn->invalid) {
        fill_operands(&d, insn);
        insn->flow = find_flow(&d, bits, insn);
    }
    return true;
}

static bool decode_cached(x86 *m, const uint8_t *bytes, size_t size, uint64_t rip, x86_insn *insn)
{
    unsigned bits = rs_code_bits(&m->cpu);
    if (!m->decoded)
        return x86_decode(bytes, size, bits, rip, insn);
    typeof(*m->decoded->entry) *entry = &m->decoded->entry[(rip ^ rip >> 10) % X86_DECODE_CACHE];
    const x86_insn *known = &entry->insn;
    if (entry->bits == bits && known->rip == rip && known->length <= size && !known->unknown &&
        memcmp(known->bytes, bytes, known->length) == 0) {
        *insn = *known;
        return true;
    }
    entry->bits = x86_decode(bytes, size, bits, rip, insn) ? bits : 0;
    entry->insn = *insn;
    return entry->bits != 0;
}

bool x86_fetch(x86 *m, uint64_t rip, x86_insn *insn)
{
    const rs_cpu *cpu = &m->cpu;
    unsigned access = X86_ACCESS_FETCH | x86_access_at(rs_cpl(cpu));
    uint8_t bytes[RS_MAX_INSTRUCTION];
    /* The second page is touched only if the instruction reaches into it. */
    for (size_t size = 0;;) {
        uint64_t linear = x86_code_address(cpu, rip + size), physical = 0;
        size_t part = X86_PAGE_SIZE - (linear & X86_PAGE_MASK);
        part = part < sizeof bytes - size ? part : sizeof bytes - size;
        if (!x86_is_64(cpu) && rip + size > cpu->segment[RS_CS].limit)
            break;
        if (!x86_translate(m, linear, access, &physical))
            return false;
        const uint8_t *code = m->memory.map(m->memory.context, physical, part, false);
        if (!code)
            return x86_refuse(m, "the guest jumped outside RAM, where there is no code to fetch");
        memcpy(bytes + size, code, part);
        size += part;
        if (!decode_cached(m, bytes, size, rip, insn))
            continue;
        if (x86_is_64(cpu) || insn->op == X86_OP_OTHER || rip + insn->length - 1 <= cpu->segment[RS_CS].limit)
            return true;
        break;
    }
    return x86_fault(m, X86_GP, 0, "The instruction is past the limit of the code segment.");
}

uint64_t x86_operand_offset(const rs_cpu *cpu, const x86_operand *operand)
{
    uint64_t offset = operand->displacement;
    if (operand->base != X86_NO_REGISTER)
        offset += cpu->gpr[operand->base];
    if (operand->index != X86_NO_REGISTER)
        offset += cpu->gpr[operand->index] * operand->scale;
    return x86_truncate(offset, operand->address_size);
}

size_t rs_disassemble(const uint8_t *bytes, size_t size, unsigned bits, uint64_t address, rs_text *out)
{
    x86_decoded d;
    size = size < RS_MAX_INSTRUCTION ? size : RS_MAX_INSTRUCTION;
    bool valid = ZYAN_SUCCESS(x86_zydis(bytes, size, bits, &d));
    if (!valid && !decode_invalid(bytes, size, bits, &d)) {
        *out = (rs_text){"(bad)"};
        return 0;
    }
    ZydisFormatter formatter;
    char text[128] = "";
    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED);
    ZydisFormatterFormatInstruction(&formatter, &d.insn, d.operands, d.insn.operand_count_visible, text,
                                    sizeof text, address, NULL);
    bool locked = !valid && memchr(bytes, PREFIX_LOCK, d.insn.raw.prefix_count);
    bool quad = d.insn.raw.rex.W &&
                (d.insn.mnemonic == ZYDIS_MNEMONIC_SYSRET || d.insn.mnemonic == ZYDIS_MNEMONIC_SYSEXIT);
    snprintf(out->text, sizeof out->text, "%s%s%s", locked ? "lock " : "", text, quad ? "q" : "");
    return d.insn.length;
}
