/* Reading an interrupt frame back, and returning to the state that it describes. */
#include "arch/model.h"

bool x86_read_frame(x86 *m, uint8_t vector, rs_frame *frame)
{
    const rs_cpu *cpu = &m->cpu;
    unsigned size = x86_long_mode(cpu) ? 8 : 4;
    uint64_t top = cpu->gpr[RS_RSP], base = x86_long_mode(cpu) ? 0 : cpu->segment[RS_SS].base, word[6] = {0};
    unsigned count = 0;
    while (count < COUNT_OF(word) &&
           x86_peek(m, base + top + (uint64_t)count * size, &word[count], size) == size)
        count++;
    if (count < 3)
        return false;

    /*
     * INT n or an interrupt can use an exception's vector, so the stack decides whether there is an error
     * code. In long mode its alignment tells. Otherwise EFLAGS is known by its fixed bits, where CS would be.
     */
    bool looks_bare = word[1] <= UINT16_MAX && (word[2] & ~(uint64_t)X86_FLAGS_ALL) == X86_FLAG_FIXED;
    bool has_error = x86_long_mode(cpu) ? top % 16 == 0 : x86_has_error_code(vector) && !looks_bare;
    const uint64_t *saved = word + has_error;
    *frame = (rs_frame){.rip = saved[0],
                        .cs = saved[1],
                        .rflags = saved[2],
                        .rsp = saved[3],
                        .ss = saved[4],
                        .has_error = has_error,
                        .error = has_error ? word[0] : 0};
    if (!x86_long_mode(cpu) && (frame->cs & 3U) == rs_cpl(cpu)) {
        frame->ss = cpu->segment[RS_SS].selector;
        frame->rsp = top + (uint64_t)(3 + has_error) * size;
    }
    return true;
}

static void restore_segment(x86 *m, unsigned index, uint16_t selector, unsigned cpl)
{
    rs_segment *segment = &m->cpu.segment[index];
    x86_descriptor descriptor;
    if (segment->selector == selector)
        return;
    /* The fast system calls load selectors that need not be in any table. */
    *segment =
        index == RS_CS ? x86_flat_code(selector, cpl, x86_long_mode(&m->cpu)) : x86_flat_data(selector, cpl);
    if (x86_is_null(selector))
        segment->attributes &= index == RS_CS ? UINT16_MAX : X86_SEG_DPL;
    else if (x86_read_descriptor(m, selector, X86_GP, &descriptor) && x86_dpl(descriptor.attributes) == cpl &&
             (index == RS_CS ? x86_is_code(descriptor.attributes) : x86_is_writable(descriptor.attributes)))
        *segment = x86_descriptor_segment(&descriptor);
}

void x86_unwind(x86 *m, const rs_frame *frame)
{
    restore_segment(m, RS_CS, frame->cs, frame->cs & 3);
    restore_segment(m, RS_SS, frame->ss, frame->cs & 3);
    m->cpu.rip = frame->rip;
    m->cpu.rflags = frame->rflags;
    m->cpu.gpr[RS_RSP] = frame->rsp;
}
