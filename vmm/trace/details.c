/* What an event did, in words: the port and its value, where an entry led, which registers changed. */
#include "report/place.h"
#include "report/words.h"
#include "trace/line.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

typedef struct {
    uint32_t first, count;
    const char *name;
} named_range;

static const named_range ports[] = {
    {RS_PORT_CONSOLE, 1, "console"},
    {RS_PORT_SERIAL, 8, "serial"},
    {RS_PORT_EXIT, 1, "exit"},
    {0x510, 2, "fw_cfg"},
    {0x20, 2, "PIC"},
    {0xa0, 2, "PIC"},
    {0x40, 4, "PIT"},
    {0x80, 1, "POST"},
};

static const named_range msrs[] = {
    {X86_MSR_SYSENTER_CS, 1, "SYSENTER_CS"},
    {X86_MSR_SYSENTER_ESP, 1, "SYSENTER_ESP"},
    {X86_MSR_SYSENTER_EIP, 1, "SYSENTER_EIP"},
    {X86_MSR_EFER, 1, "EFER"},
    {X86_MSR_STAR, 1, "STAR"},
    {X86_MSR_LSTAR, 1, "LSTAR"},
    {X86_MSR_CSTAR, 1, "CSTAR"},
    {X86_MSR_FMASK, 1, "FMASK"},
    {X86_MSR_KERNEL_GS_BASE, 1, "KERNEL_GS_BASE"},
};

__attribute__((format(printf, 2, 3))) static void add(trace_line *line, const char *format, ...)
{
    size_t used = strlen(line->details);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line->details + used, sizeof line->details - used, format, arguments);
    va_end(arguments);
}

static void add_name(trace_line *line, const named_range *ranges, size_t count, uint64_t number)
{
    for (size_t i = 0; i < count; i++)
        if (number - ranges[i].first < ranges[i].count)
            add(line, " (%s)", ranges[i].name);
}

static void describe_access(trace_line *line, const rs_event *event)
{
    bool is_port = event->reason == RS_EXIT_IO;
    if (is_port && event->address == RS_PORT_BUILTIN && event->is_write) {
        add(line, *line->place ? "reports to the VMM" : "end of the code");
        return;
    }
    add(line, "%s 0x%0*" PRIx64, event->is_write ? "write" : "read", 2 * (int)event->size, event->value);
    if (is_port && (event->address == RS_PORT_CONSOLE || event->address == RS_PORT_SERIAL) &&
        event->value <= INT8_MAX && isprint((int)event->value))
        add(line, " '%c'", (int)event->value);
    if (event->count > 1)
        add(line, " and %u more", event->count - 1);
    add(line, " %s %s0x%" PRIx64, event->is_write ? "to" : "from", is_port ? "port " : "", event->address);
    if (is_port)
        add_name(line, ports, COUNT_OF(ports), event->address);
}

static void describe_exit(trace_line *line, const rs_event *event)
{
    static const char *const phrases[RS_EXIT_REASONS] = {
        [RS_EXIT_HLT] = "the guest halted",
        [RS_EXIT_DEBUG] = "the VMM stopped the guest here",

        [RS_EXIT_GUARD] = "the guest touched memory that the VMM watches",
        [RS_EXIT_EMULATION_FAILURE] = "KVM cannot emulate this instruction",
        [RS_EXIT_SHUTDOWN] = "triple fault",
    };
    if (phrases[event->reason]) {
        add(line, "%s", phrases[event->reason]);
    } else if (event->reason == RS_EXIT_IO || event->reason == RS_EXIT_MMIO) {
        describe_access(line, event);
    } else if (event->reason == RS_EXIT_EXCEPTION) {
        add(line, "the VMM caught %s",
            event->address < X86_VECTORS ? rs_fault_name(&(rs_fault){.vector = event->address}).text
                                         : "no interrupt");
    } else if (event->reason == RS_EXIT_MSR) {
        if (event->is_write)
            add(line, "write 0x%" PRIx64 " to ", event->value);
        add(line, "%sMSR 0x%" PRIx64, event->is_write ? "" : "read ", event->address);
        add_name(line, msrs, COUNT_OF(msrs), event->address);
    } else if (event->reason == RS_EXIT_FAILED_ENTRY) {
        add(line, "the host would not enter the guest, reason 0x%" PRIx64, event->value);
    } else {
        add(line, "KVM's exit reason %" PRIu32 ", suberror %" PRIu32, (uint32_t)event->value,
            (uint32_t)(event->value >> 32));
    }
}

/* No handler was reached if the delivery of a double fault failed too. */
static bool shuts_down(const rs_fault_chain *faults)
{
    return faults->count > 1 && faults->fault[faults->count - 2].vector == X86_DF;
}

static void describe_transfer(trace_line *line, const rs_event *event, const rs_image *image)
{
    const rs_fault_chain *faults = event->faults;
    const rs_instruction *from = &event->instruction;
    const rs_cpu *to = event->after;
    for (unsigned i = 0; i < faults->count; i++) {
        rs_text detail = i == 0 ? rs_fault_detail(&faults->fault[i]) : (rs_text){""};
        add(line, "%s%s%s%s, ", rs_fault_name(&faults->fault[i]).text, *detail.text ? " (" : "", detail.text,
            *detail.text ? ")" : "");
    }
    if (shuts_down(faults)) {
        add(line, "triple fault");
    } else if (faults->count == 0 && to->rip == from->address + from->length && rs_cpl(to) == from->cpl) {
        add(line, "goes on with rflags=0x%" PRIx64, to->rflags);
    } else {
        add(line, "to 0x%" PRIx64 "%s at CPL %u", to->rip, place_suffix(place_name(image, to->rip).text).text,
            rs_cpl(to));
        if (rs_mode_of(to) != from->mode)
            add(line, " in %s mode", words_for_mode(rs_mode_of(to)));
        if (faults->count == 0)
            add(line, ", rax=0x%" PRIx64, to->gpr[RS_RAX]);
    }
}

static void add_change(trace_line *line, const char *name, uint64_t before, uint64_t after)
{
    if (before != after)
        add(line, "%s%s=0x%" PRIx64, *line->details ? " " : "", name, after);
}

static void describe_step(trace_line *line, const rs_cpu *before, const rs_cpu *after)
{
    for (unsigned i = 0; i < RS_GPR_COUNT; i++)
        add_change(line, rs_gpr_name(i), before->gpr[i], after->gpr[i]);
    add_change(line, "rflags", before->rflags & ~X86_FLAG_RF, after->rflags & ~X86_FLAG_RF);
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        add_change(line, rs_segment_name(i), before->segment[i].selector, after->segment[i].selector);
    add_change(line, "cr0", before->cr0, after->cr0);
    add_change(line, "cr3", before->cr3, after->cr3);
    add_change(line, "cr4", before->cr4, after->cr4);
    add_change(line, "efer", before->efer, after->efer);
}

void line_describe(trace_line *line, const rs_event *event, const rs_image *image, const rs_cpu *before)
{
    if (event->kind == RS_EVENT_EXIT)
        describe_exit(line, event);
    else if (event->kind == RS_EVENT_REPLAY)
        add(line, "the guest was put back to here, and what it did since happens again");
    else if (event->kind != RS_EVENT_STEP)
        describe_transfer(line, event, image);
    else
        describe_step(line, before, event->after);
}
