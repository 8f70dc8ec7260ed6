/* The words for a result. */
#include <inttypes.h>
#include <ringside/ringside.h>
#include <stdio.h>

const char *rs_decider_name(rs_decider decider)
{
    static const char *const names[] = {[RS_BY_CPU] = "cpu", [RS_BY_KVM] = "kvm", [RS_BY_VMM] = "vmm"};
    return names[decider];
}

const char *rs_end_name(rs_end end)
{
    static const char *const names[] = {
        [RS_END_HALTED] = "halted",   [RS_END_EXIT_PORT] = "exit-port",
        [RS_END_ENTERED] = "entered", [RS_END_SNIPPET] = "completed",
        [RS_END_FAULT] = "fault",     [RS_END_TRIPLE_FAULT] = "triple-fault",
        [RS_END_TIMEOUT] = "timeout", [RS_END_INTERRUPTED] = "interrupted",
        [RS_END_PAUSED] = "paused",   [RS_END_REFUSED] = "refused",
    };
    return names[end];
}

rs_text rs_outcome(const rs_result *result)
{
    static const char *const ways_in[] = {"LSTAR", "CSTAR", "STAR", "SYSENTER_EIP", "the call gate"};
    const rs_fault_chain *faults = &result->faults;
    rs_text out;
    if (result->end == RS_END_FAULT)
        return rs_fault_name(&faults->fault[faults->count - 1]);
    if (result->end == RS_END_EXIT_PORT)
        snprintf(out.text, sizeof out.text, "exit %" PRIu32, result->exit_value);
    else if (result->end == RS_END_ENTERED && result->handler < X86_VECTORS)
        snprintf(out.text, sizeof out.text, "dispatched to vector %#x", result->handler);
    else if (result->end == RS_END_ENTERED)
        snprintf(out.text, sizeof out.text, "dispatched to %s", ways_in[result->handler - X86_VECTORS]);
    else if (result->end == RS_END_TRIPLE_FAULT && faults->count > 0)
        snprintf(out.text, sizeof out.text, "triple fault from %.32s", rs_fault_name(&faults->fault[0]).text);
    else
        snprintf(out.text, sizeof out.text, "%s",
                 result->end == RS_END_TRIPLE_FAULT ? "triple fault" : rs_end_name(result->end));
    return out;
}

rs_text rs_instruction_text(const rs_instruction *instruction)
{
    rs_text out = {"(no instruction)"};
    if (instruction->length > 0)
        rs_disassemble(instruction->bytes, instruction->length, instruction->bits, instruction->address,
                       &out);
    return out;
}
