/* Segmentation (SDM volume 3, chapters 3 and 5). */
#include "arch/segment.h"

#include <string.h>

void x86_encode_segment(void *entry, const rs_segment *segment, bool long_mode)
{
    uint64_t limit = segment->attributes & X86_SEG_G ? segment->limit >> 12 : segment->limit;
    uint64_t words[2] = {(limit & 0xffff) | (limit >> 16) << 48 | (segment->base & 0xffffff) << 16 |
                             (segment->base >> 24) << 56 | (uint64_t)segment->attributes << 40,
                         segment->base >> 32};
    memcpy(entry, words, long_mode && !(segment->attributes & X86_SEG_S) ? 16 : 8);
}

void x86_encode_gate(void *entry, uint16_t selector, uint64_t offset, unsigned attributes, unsigned ist,
                     bool long_mode)
{
    uint64_t words[2] = {(offset & 0xffff) | (offset >> 16) << 48 | (uint64_t)selector << 16 |
                             (uint64_t)(long_mode ? ist : 0) << 32 | (uint64_t)attributes << 40,
                         offset >> 32};
    memcpy(entry, words, long_mode ? 16 : 8);
}

rs_segment x86_descriptor_segment(const x86_descriptor *descriptor)
{
    uint64_t low = descriptor->low;
    uint32_t limit = (low & 0xffff) | (low >> 32 & 0xf0000);
    return (rs_segment){
        .base = (low >> 16 & 0xffffff) | (low >> 56) << 24 | descriptor->high << 32,
        .limit = descriptor->attributes & X86_SEG_G ? limit << 12 | 0xfff : limit,
        .selector = descriptor->selector,
        .attributes = descriptor->attributes,
    };
}

uint16_t x86_gate_selector(const x86_descriptor *gate)
{
    return gate->low >> 16;
}

static bool is_16_bit_type(unsigned attributes)
{
    return !(attributes & 8);
}

uint64_t x86_gate_offset(const x86_descriptor *gate)
{
    uint64_t offset = (gate->low & 0xffff) | (gate->low >> 48) << 16 | gate->high << 32;
    return is_16_bit_type(gate->attributes) ? (uint16_t)offset : offset;
}

unsigned x86_gate_width(const rs_cpu *cpu, const x86_descriptor *gate)
{
    return x86_long_mode(cpu) ? 8 : is_16_bit_type(gate->attributes) ? 2 : 4;
}

static bool read_entry(x86 *m, uint16_t selector, unsigned half, uint8_t vector, uint64_t *address,
                       uint64_t *word)
{
    const rs_cpu *cpu = &m->cpu;
    rs_table table = cpu->gdtr;
    if (selector & X86_ERROR_LDT)
        table = (rs_table){cpu->ldtr.base, cpu->ldtr.attributes & X86_SEG_P ? cpu->ldtr.limit : 0};
    uint64_t offset = (selector & ~7U) + 8 * half;
    if (offset + 7 > table.limit)
        return x86_fault(m, vector, x86_selector_error(selector),
                         "The selector is past the limit of its table.");
    *address = table.base + offset;
    return x86_read(m, *address, word, 8, X86_ACCESS_SYSTEM);
}

bool x86_read_descriptor(x86 *m, uint16_t selector, uint8_t vector, x86_descriptor *descriptor)
{
    *descriptor = (x86_descriptor){.selector = selector};
    if (!read_entry(m, selector, 0, vector, &descriptor->address, &descriptor->low))
        return false;
    descriptor->attributes = descriptor->low >> 40 & 0xf0ff;
    return true;
}

bool x86_read_descriptor_high(x86 *m, x86_descriptor *descriptor)
{
    uint64_t address = 0;
    if (!x86_long_mode(&m->cpu))
        return true;
    if (!read_entry(m, descriptor->selector, 1, X86_GP, &address, &descriptor->high))
        return false;
    if (descriptor->high >> 40 & X86_SEG_TYPE)
        return x86_fault(m, X86_GP, x86_selector_error(descriptor->selector),
                         "The second half of a long-mode system descriptor must have type 0.");
    return true;
}

bool x86_mark_descriptor(x86 *m, x86_descriptor *descriptor, uint8_t bits, rs_segment *segment)
{
    uint8_t marked = descriptor->attributes | bits;
    if ((descriptor->attributes & bits) != bits &&
        !x86_write(m, descriptor->address + 5, &marked, 1, X86_ACCESS_SYSTEM))
        return false;
    descriptor->attributes |= bits;
    *segment = x86_descriptor_segment(descriptor);
    return true;
}

bool x86_read_code_descriptor(x86 *m, uint16_t selector, x86_descriptor *code)
{
    if (x86_is_null(selector))
        return x86_fault(m, X86_GP, 0, "The code selector is null.");
    if (!x86_read_descriptor(m, selector, X86_GP, code))
        return false;
    if (!x86_is_code(code->attributes))
        return x86_fault(m, X86_GP, x86_selector_error(selector), "The selector names no code segment.");
    if (x86_long_mode(&m->cpu) && (code->attributes & X86_SEG_L) && (code->attributes & X86_SEG_DB))
        return x86_fault(m, X86_GP, x86_selector_error(selector), "A code segment may not set both L and D.");
    return true;
}

bool x86_accept_code(x86 *m, x86_descriptor *code, unsigned cpl, rs_segment *cs)
{
    if (!(code->attributes & X86_SEG_P))
        return x86_fault(m, X86_NP, x86_selector_error(code->selector), "The code segment is not present.");
    if (!x86_mark_descriptor(m, code, X86_SEG_ACCESSED, cs))
        return false;
    cs->selector = (cs->selector & ~3U) | cpl;
    if (!x86_long_mode(&m->cpu))
        cs->attributes &= ~X86_SEG_L; /* ignored here, and KVM refuses it */
    return true;
}

bool x86_jump(x86 *m, const rs_segment *cs, uint64_t offset)
{
    m->cpu.segment[RS_CS] = *cs;
    m->cpu.rip = x86_is_64(&m->cpu) ? offset : (uint32_t)offset;
    if (x86_is_64(&m->cpu))
        return x86_canonical(offset) || x86_fault(m, X86_GP, 0, "The target address is not canonical.");
    return m->cpu.rip <= cs->limit || x86_fault(m, X86_GP, 0, "The target is past the limit of its segment.");
}

bool x86_accept_stack(x86 *m, uint16_t selector, unsigned cpl, bool for_64, uint8_t vector, rs_segment *ss)
{
    uint32_t error = x86_selector_error(selector);
    if (x86_is_null(selector)) {
        *ss = (rs_segment){.selector = selector, .attributes = cpl << 5};
        return (for_64 && cpl < 3 && (selector & 3) == cpl) ||
               x86_fault(m, vector, 0, "SS may be null only in 64-bit mode below CPL 3.");
    }
    x86_descriptor stack;
    if (!x86_read_descriptor(m, selector, vector, &stack))
        return false;
    if ((selector & 3) != cpl)
        return x86_fault(m, vector, error, "The RPL of the new SS must equal the new CPL.");
    if (!x86_is_writable(stack.attributes) || x86_dpl(stack.attributes) != cpl)
        return x86_fault(m, vector, error, "SS must be writable data whose DPL equals the new CPL.");
    if (!(stack.attributes & X86_SEG_P))
        return x86_fault(m, X86_SS, error, "The stack segment is not present.");
    return x86_mark_descriptor(m, &stack, X86_SEG_ACCESSED, ss);
}

bool x86_load_segment(x86 *m, unsigned index, uint16_t selector)
{
    rs_segment *segment = &m->cpu.segment[index];
    unsigned cpl = rs_cpl(&m->cpu);
    if (index == RS_SS)
        return x86_accept_stack(m, selector, cpl, x86_is_64(&m->cpu), X86_GP, segment);
    if (x86_is_null(selector)) {
        *segment = (rs_segment){.selector = selector};
        return true;
    }
    x86_descriptor data;
    if (!x86_read_descriptor(m, selector, X86_GP, &data))
        return false;
    unsigned dpl = x86_dpl(data.attributes);
    uint32_t error = x86_selector_error(selector);
    if (!x86_is_readable(data.attributes))
        return x86_fault(m, X86_GP, error, "The selector names neither data nor readable code.");
    if (!x86_is_conforming(data.attributes) && (dpl < cpl || dpl < (selector & 3U)))
        return x86_fault(m, X86_GP, error, "The segment's DPL is below the CPL or the selector's RPL.");
    if (!(data.attributes & X86_SEG_P))
        return x86_fault(m, X86_NP, error, "The segment is not present.");
    return x86_mark_descriptor(m, &data, X86_SEG_ACCESSED, segment);
}

static bool within_limit(const rs_segment *segment, uint64_t offset, size_t size)
{
    uint64_t last = offset + size - 1;
    if ((segment->attributes & (X86_SEG_CODE | X86_SEG_EXPAND_DOWN)) != X86_SEG_EXPAND_DOWN)
        return last <= segment->limit || segment->limit == UINT32_MAX;
    return offset > segment->limit && last <= (segment->attributes & X86_SEG_DB ? UINT32_MAX : UINT16_MAX);
}

bool x86_segment_address(x86 *m, unsigned index, uint64_t offset, size_t size, bool write, uint64_t *linear)
{
    const rs_segment *segment = &m->cpu.segment[index];
    uint8_t vector = index == RS_SS ? X86_SS : X86_GP;
    if (x86_is_64(&m->cpu)) {
        *linear = offset + (index >= RS_FS ? segment->base : 0);
        return (x86_canonical(*linear) && x86_canonical(*linear + size - 1)) ||
               x86_fault(m, vector, 0, "The address is not canonical.");
    }
    *linear = (uint32_t)(segment->base + offset);
    if (!(segment->attributes & X86_SEG_P))
        return x86_fault(m, vector, 0,
                         "Outside 64-bit mode, a segment whose cached descriptor is null cannot be used.");
    if (!(write ? x86_is_writable(segment->attributes) : x86_is_readable(segment->attributes)))
        return x86_fault(m, vector, 0, "The segment's type forbids this access.");
    return within_limit(segment, offset, size) ||
           x86_fault(m, vector, 0, "The access is past the segment's limit.");
}

static bool data_address(x86 *m, unsigned index, uint64_t offset, unsigned size, bool write, uint64_t *linear)
{
    const rs_cpu *cpu = &m->cpu;
    if (!x86_segment_address(m, index, offset, size, write, linear))
        return false;
    bool checked = rs_cpl(cpu) == 3 && (cpu->cr0 & X86_CR0_AM) && (cpu->rflags & X86_FLAG_AC);
    return !checked || *linear % size == 0 ||
           x86_fault(m, X86_AC, 0, "The access is misaligned and AC is set.");
}

bool x86_load(x86 *m, unsigned index, uint64_t offset, unsigned size, uint64_t *value)
{
    uint64_t linear = 0;
    *value = 0;
    return data_address(m, index, offset, size, false, &linear) &&
           x86_read(m, linear, value, size, x86_access_at(rs_cpl(&m->cpu)));
}

bool x86_store(x86 *m, unsigned index, uint64_t offset, unsigned size, uint64_t value)
{
    uint64_t linear = 0;
    return data_address(m, index, offset, size, true, &linear) &&
           x86_write(m, linear, &value, size, x86_access_at(rs_cpl(&m->cpu)));
}

static unsigned stack_width(const rs_cpu *cpu)
{
    return x86_is_64(cpu) ? 8 : cpu->segment[RS_SS].attributes & X86_SEG_DB ? 4 : 2;
}

void x86_set_stack_pointer(rs_cpu *cpu, uint64_t value)
{
    x86_set_gpr(cpu, RS_RSP, value, stack_width(cpu));
}

bool x86_push(x86 *m, unsigned size, uint64_t value)
{
    x86_set_stack_pointer(&m->cpu, m->cpu.gpr[RS_RSP] - size);
    return x86_store(m, RS_SS, x86_truncate(m->cpu.gpr[RS_RSP], stack_width(&m->cpu)), size, value);
}

bool x86_pop(x86 *m, unsigned size, uint64_t *value)
{
    uint64_t top = x86_truncate(m->cpu.gpr[RS_RSP], stack_width(&m->cpu));
    x86_set_stack_pointer(&m->cpu, top + size);
    return x86_load(m, RS_SS, top, size, value);
}
