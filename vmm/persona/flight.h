/* What the files of a persona ask of each other. */
#ifndef PERSONA_FLIGHT_H
#define PERSONA_FLIGHT_H

#include "persona/persona.h"

enum {
    INT3 = 0xcc,
    ICEBP = 0xf1,
};

/* probe.c */
bool probe_host(persona *p);

/* watch.c: free flights. Launching returns false when the guest must be guided instead. */
bool watch_launch(persona *p, bool insist);
void watch_land(persona *p);

/* patience.c */
void patience_back_off(persona *p);
/* Makes the next attempt at a stretch of this many nanoseconds more careful. */
void patience_prepare_replay(persona *p, uint64_t stretch);
void patience_note_checkpoint(persona *p);

/* plan.c: fills in watch.plan and sets the guards, or finds that there are too few breakpoints. */
bool plan_free_flight(persona *p);
/* Whether the guest has landed with nothing changed or done that the plan did not allow for. */
bool plan_holds(persona *p);

/* guide.c: carries out the next instruction, or launches a sheltered flight. */
void guide_advance(persona *p);
/* landing.c */
void guide_land(persona *p);

/* What the shelter caught. */
typedef struct {
    bool caught;
    rs_fault event;
    bool began_syscall;  /* which has been undone; a page fault is then the one that it was sent to */
    bool tables_changed; /* under the shelter's copy of them */
} shelter_catch;

/* catch.c: `before` is the guest at the launch, and `real` the vCPU now. */
void catch_deal_with(persona *p, const shelter_catch *c, const rs_cpu *before, const rs_cpu *real);

/* assist.c: the host could not emulate this instruction. */
void assist_instruction(persona *p, const x86_insn *insn);
/* Whether the host would get it wrong with no sign, under the present control registers. */
bool assist_is_needed(const persona *p, const x86_insn *insn);

/* survey.c: whether the host can be left to run on from RIP at CPL 3. */
bool survey_allows_roaming(persona *p);

/* trust.c: what the host gets right. */
bool host_is_hardware(const persona *p);
/* Whether it is hardware that needs no correction at all. */
bool host_matches(const persona *p);
bool host_runs_natively(const persona *p, const rs_cpu *cpu);
bool host_deviates(const persona *p, const rs_cpu *cpu, x86_op op, bool rex_w);
bool host_mishandles_sysenter(const persona *p);
bool host_mishandles_syscall(const persona *p, const rs_cpu *cpu);
/* Whether an instruction may run unseen inside a stride. */
bool host_may_run(const persona *p, const rs_cpu *cpu, x86_op op, bool sees_entries);
unsigned host_site_kinds(const persona *p);
rs_decider host_decider(const persona *p, const rs_cpu *cpu, x86_op op);

/* outcome.c: what the model did, and what follows from it. */
void outcome_execute(persona *p, const x86_insn *insn, const rs_fault *host_raised);
void outcome_deliver(persona *p, rs_fault event, x86_event_kind kind, rs_decider decided_by);
void outcome_deliver_debug(persona *p, uint64_t causes);
void outcome_take_events(persona *p, vcpu_events events);
void outcome_refuse(persona *p, const char *format, ...) __attribute__((format(printf, 2, 3)));
const char *outcome_cannot_emulate(const persona *p);
/* Refuses for an exit that leaves the guest no way on. */
void outcome_dead_end(persona *p);

/* observe.c */
rs_instruction observe_instruction(const rs_cpu *cpu, const x86_insn *insn);
void observe_exit(persona *p);
void observe_step(persona *p, const rs_cpu *before, const x86_insn *insn, rs_decider decided_by);
void observe_outcome(persona *p, const persona_trail *trail, bool only_when_traced, uint64_t start);
void observe_replay(persona *p);
uint64_t observe_time(const persona *p);

/* persona.c: fetches the MSRs that the guest can change with no exit. */
void persona_fetch_msrs(persona *p);

#endif
