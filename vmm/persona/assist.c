/* Finishes ordinary instructions that the host has to emulate and cannot. */
#include "persona/flight.h"

void assist_instruction(persona *p, const x86_insn *insn)
{
    x86 *m = &p->model;
    rs_fault fault = {.vector = X86_UD};
    if (insn->privileged && rs_cpl(&m->cpu) > 0 && insn->flow != X86_FLOW_NONE) {
        fault = (rs_fault){.vector = X86_GP, .has_error = true};
    } else if (!insn->unknown && !insn->invalid && insn->flow != X86_FLOW_NONE) {
        outcome_refuse(p, "KVM has to emulate this instruction here, and cannot");
        return;
    }
    fault.reason = x86_explain_fault(m, insn, &fault);
    outcome_deliver(p, fault, X86_FAULT, RS_BY_VMM);
}
