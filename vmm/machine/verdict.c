/* Works out, from the state in which a run ended, what happened and which instruction did it. */
#include "machine/machine.h"

#include <string.h>

static bool is_trap(unsigned vector)
{
    return vector == X86_DB || vector == X86_NMI || vector == X86_BP || vector == X86_OF ||
           vector >= X86_EXCEPTIONS;
}

/* Whether this instruction can be the one that reached the result's handler. */
static bool leads_to_handler(const rs_instruction *instruction, const rs_result *result)
{
    const char *entry = instruction->entry ? instruction->entry : "";
    switch (result->handler) {
    case RS_HANDLER_LSTAR:
    case RS_HANDLER_CSTAR:
    case RS_HANDLER_STAR:
        return strcmp(entry, x86_op_name(X86_OP_SYSCALL)) == 0;
    case RS_HANDLER_SYSENTER:
        return strcmp(entry, x86_op_name(X86_OP_SYSENTER)) == 0;
    case RS_HANDLER_CALL_GATE:
        return strcmp(entry, x86_op_name(X86_OP_CALL_FAR)) == 0 ||
               strcmp(entry, x86_op_name(X86_OP_JMP_FAR)) == 0;
    default:
        return *entry && instruction->address + instruction->length == result->frame.rip;
    }
}

/* The host raised it and delivered it, so the frame is all there is. */
static void read_fault_from_frame(persona *p, rs_result *result)
{
    x86 m = p->model;
    x86_insn insn;
    rs_fault *fault = &result->faults.fault[0];
    m.dry = true;
    x86_unwind(&m, &result->frame);
    result->instruction = persona_describe(p, &m.cpu);
    fault->reason = result->instruction.rule
                        ? result->instruction.rule
                        : x86_explain_fault(&m, x86_fetch(&m, m.cpu.rip, &insn) ? &insn : NULL, fault);
}

static bool trail_leads_here(const persona *p, const rs_result *result)
{
    return p->progress.trail.instruction.known && p->progress.trail.led_to == result->cpu.rip;
}

static void take_trail(const persona_trail *trail, rs_result *result)
{
    result->instruction = trail->instruction;
    if (trail->faults.count > 0 && result->end != RS_END_ENTERED)
        result->faults = trail->faults;
}

static void read_handler(persona *p, const rs_instruction *first, rs_result *result)
{
    unsigned handler = result->handler;
    const rs_frame *frame = &result->frame;
    result->has_frame = handler < X86_VECTORS && x86_read_frame(&p->model, handler, &result->frame);
    if (result->end == RS_END_FAULT)
        result->faults = (rs_fault_chain){.count = 1,
                                          .fault = {{.vector = handler,
                                                     .has_error = frame->has_error,
                                                     .error = frame->error,
                                                     .address = handler == X86_PF ? result->cpu.cr2 : 0}}};
    if (trail_leads_here(p, result))
        take_trail(&p->progress.trail, result);
    else if (leads_to_handler(first, result) && (!result->has_frame || first->address != frame->rip))
        result->instruction = *first;
    else if (result->has_frame && !is_trap(handler) && handler != X86_DF &&
             frame->has_error == x86_has_error_code(handler))
        read_fault_from_frame(p, result);
}

void verdict_read(rs_machine *machine, ending how, const rs_instruction *first, rs_result *result)
{
    persona *p = &machine->persona;
    rs_cpu at = p->model.cpu;
    result->end = how.end;
    result->handler = how.handler;
    result->cpu = at;
    result->corrections = p->progress.corrections;
    result->instruction.decided_by = persona_decider(p, &at, X86_OP_OTHER, false);
    memcpy(result->exits, p->exits, sizeof result->exits);
    switch (how.end) {
    case RS_END_ENTERED:
    case RS_END_FAULT:
        read_handler(p, first, result);
        break;
    case RS_END_TRIPLE_FAULT:
        take_trail(&p->progress.trail, result);
        break;
    case RS_END_SNIPPET:
        if (p->progress.last_entry.instruction.known)
            result->instruction = p->progress.last_entry.instruction;
        else if (first->entry)
            result->instruction = *first;
        break;
    case RS_END_EXIT_PORT:
        result->exit_value = machine->devices.state.exit_value;
        break;
    default:
        at.rip -= how.end == RS_END_HALTED || p->progress.halted;
        result->instruction = persona_describe(p, &at);
        memcpy(result->refusal, p->refusal, sizeof result->refusal);
        break;
    }
}

bool verdict_needs_post_mortem(const rs_result *result)
{
    return !result->instruction.known && (result->end == RS_END_ENTERED || result->end == RS_END_FAULT ||
                                          result->end == RS_END_TRIPLE_FAULT);
}

/* On a raw machine the replay is corrected and the run was not, so the two may part ways at that very
 * instruction. */
void verdict_complete(rs_machine *machine, ending replayed, rs_result *result)
{
    const persona *p = &machine->persona;
    if (result->end == RS_END_TRIPLE_FAULT) {
        if (replayed.end == RS_END_TRIPLE_FAULT && p->progress.trail.instruction.known) {
            take_trail(&p->progress.trail, result);
            result->cpu = p->model.cpu;
        }
    } else if (replayed.end == result->end && trail_leads_here(p, result)) {
        take_trail(&p->progress.trail, result);
    } else if (leads_to_handler(&p->progress.last_entry.instruction, result)) {
        result->instruction = p->progress.last_entry.instruction;
    }
}

int rs_vector_signal(unsigned vector)
{
    switch (vector) {
    case X86_DE:
    case X86_MF:
    case X86_XM:
        return SIGFPE;
    case X86_DB:
    case X86_BP:
        return SIGTRAP;
    case X86_UD:
        return SIGILL;
    case X86_NP:
    case X86_SS:
    case X86_AC:
    case X86_MC:
        return SIGBUS;
    default:
        return SIGSEGV;
    }
}

/* A guest that brings a GDT but no IDT has not handled its exception, though the built-in gate cannot deliver
 * it. */
static void forgive_stranded_gate(rs_machine *machine, rs_result *result)
{
    rs_fault_chain *faults = &result->faults;
    bool failed_on_selector = faults->count > 1 && faults->fault[1].vector != X86_PF &&
                              (faults->fault[1].error & ~(uint32_t)X86_ERROR_EXT) == RS_SEL_KERNEL_CS;
    if (failed_on_selector && faults->fault[0].vector < X86_EXCEPTIONS &&
        firmware_gate_is_stranded(&machine->ram, &result->cpu, faults->fault[0].vector)) {
        result->end = RS_END_FAULT;
        result->handler = faults->fault[0].vector;
        faults->count = 1;
    }
}

void verdict_set_status(rs_machine *machine, rs_result *result)
{
    static const int statuses[] = {
        [RS_END_TRIPLE_FAULT] = RS_STATUS_TRIPLE_FAULT,
        [RS_END_TIMEOUT] = RS_STATUS_TIMEOUT,
        [RS_END_INTERRUPTED] = RS_STATUS_SIGNAL + SIGINT,
        [RS_END_REFUSED] = RS_STATUS_ERROR,
    };
    if (result->end == RS_END_TRIPLE_FAULT)
        forgive_stranded_gate(machine, result);
    if (result->end == RS_END_EXIT_PORT)
        result->status = result->exit_value > UINT8_MAX ? UINT8_MAX : (int)result->exit_value;
    else if (result->end == RS_END_FAULT)
        result->status = RS_STATUS_SIGNAL + rs_vector_signal(result->handler);
    else
        result->status = statuses[result->end];
}
