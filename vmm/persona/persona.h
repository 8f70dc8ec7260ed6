/*
 * A personality on a host: runs the guest so that its entry instructions behave as the vendor's do.
 *
 * Between runs of the vCPU the guest is "settled", and `model.cpu` is its whole state. A run of the vCPU is a
 * flight. Guided flights are right by construction; free flights are fast, and are checked afterwards.
 * docs/corrections.md explains both.
 */
#ifndef PERSONA_PERSONA_H
#define PERSONA_PERSONA_H

#include "arch/stride.h"
#include "kvm/vcpu.h"
#include "persona/cpuid.h"
#include "persona/shelter.h"
#include "persona/sites.h"

typedef struct {
    const x86_vendor *silicon;
    bool breakpoints;    /* hardware breakpoints fire */
    bool emulates_ring0; /* and everything else but 64-bit CPL 3, which it runs with no debugging */
    bool umip;
    bool departs; /* it is hardware, but its SYSCALL and SYSRET are not quite its own vendor's */
} persona_host;

typedef enum {
    FLIGHT_NONE,
    FLIGHT_FREE, /* on the guest's own tables */
    FLIGHT_STEP, /* the rest are sheltered */
    FLIGHT_STRIDE,
    FLIGHT_ROAM, /* 64-bit CPL 3 on a host that emulates the rest, until anything is raised */
    FLIGHT_WAIT, /* the shelter's own code, for an interrupt */
} flight_kind;

typedef struct {
    flight_kind kind;
    bool draining; /* it is to end as soon as its instruction is finished */
    bool quiet;    /* the last exit was a device's, and the next may well be */
    bool finished; /* a step's instruction has had its device exit */
    bool msr_denied;
    bool native_user;
    bool hit_guard;
    x86_insn insn;    /* of a step */
    unsigned watched; /* the guest's data breakpoints that the step meets */
    const x86_stride *stride;
    uint64_t stride_page; /* physical, if the stride could change its own code, and otherwise all ones */
    struct {
        uint8_t *at, was;
    } patch[X86_STRIDE_STOPS];
    unsigned patch_count;
} flight;

#define STRIDE_CACHE 512

/* All that a stride depends on, beside its bytes. */
typedef struct {
    uint64_t rip, physical;
    unsigned generation, mode;
    uint64_t cr0, cr4, xcr0;
} stride_context;

typedef struct {
    stride_context context;
    bool may_change_itself;
    x86_stride stride;
} cached_stride;

/* What guided flights have learnt about this guest. It outlasts a replay. */
typedef struct {
    uint64_t volatile_pages; /* by page number modulo 64: code there was seen to change under a stride */
    bool never_roam;
    uint64_t roams;
    uint64_t last_interrupted_at;
    unsigned interrupts_in_a_row, steps_without_interrupts;
} guide_memory;

#define WATCH_LEARNT         4
#define WATCH_ACTIVE         6
/* Any address will do that fits STAR[31:0] and that no guest runs at. */
#define WATCH_SYSCALL_TARGET 0xfeffe5c0

typedef enum {
    WATCH_SITE,     /* an instruction that the model must carry out */
    WATCH_TRIPWIRE, /* a handler that a hidden MSR could send the guest to */
    WATCH_SYSCALL,  /* where a SYSCALL goes that should not have run natively */
} watch_kind;

/* How a free flight is kept honest. */
typedef struct {
    vcpu_debug debug;
    watch_kind kind[4];
    uint8_t vector[4];
    bool hides_sce, redirects_syscall;
    bool counts_hypercalls;
    unsigned site_kinds;
    rs_table idtr;
    uint8_t gates[X86_MF * 16];
    size_t gates_size;
} watch_plan;

/* What free flights have learnt about this guest. It outlasts a replay. */
typedef struct {
    watch_plan plan;
    uint64_t learnt[WATCH_LEARNT]; /* linear addresses of instructions that tripped a wire, newest first */
    unsigned learnt_count;
    bool newest_is_needed;
    unsigned quick_retries; /* replays since the last calm that counted on one more breakpoint being enough */
    struct {
        uint64_t physical, linear;
    } active[WATCH_ACTIVE]; /* guarded pages that the guest went on to touch, newest first */
    unsigned active_count;
    uint64_t countdown,
        patience; /* guided flights still to go before the next free one, and how many in all */
    uint64_t calm_since;
    uint64_t hypercalls; /* that KVM had counted at the last landing */
    uint64_t slice;
    unsigned good_slices;
} watch_memory;

typedef enum {
    STOP_NONE,
    STOP_DEVICE,  /* answer `exit` and call again */
    STOP_SETTLED, /* as asked for by persona_settle or vm.attention, or so that a checkpoint be taken */
    STOP_REPLAY,  /* what was done since the checkpoint may be wrong: put it back and call persona_replay */
    STOP_HALTED,
    STOP_SHUTDOWN,
    STOP_PAUSED,
    STOP_REFUSED,
} persona_stop;

/* The last entry instruction or exception that the model dealt with. */
typedef struct {
    rs_instruction instruction;
    rs_fault_chain faults;
    uint64_t led_to; /* RIP afterwards */
} persona_trail;

/* The part of a persona that a checkpoint holds, beside model.cpu. */
typedef struct {
    bool halted, shadow, nmi_masked;
    bool hides_breakpoint; /* for as long as the shadow lasts */
    bool owes_window;      /* IF has been set, and no interrupt has had its chance since */
    persona_trail trail, last_entry;
    uint64_t corrections;
} persona_progress;

typedef struct {
    vm *vm;
    ram *ram;
    x86 model;
    persona_progress progress;
    persona_host host;
    vm_cpuid cpuid;
    bool raw;

    rs_run_options options;
    bool post_mortem;
    bool moved; /* since the run began */
    bool settling, wants_checkpoint;
    bool flew_free;  /* since the checkpoint */
    unsigned relied; /* the kinds of site that flights since the checkpoint took to be all known */
    bool loaded_cr3;
    uint64_t exits[RS_EXIT_REASONS];

    persona_stop stop;
    vcpu_exit exit;
    uint64_t exit_time;
    char refusal[sizeof((rs_result){0}).refusal];

    flight flight;
    guide_memory guide;
    watch_memory watch;
    shelter shelter;
    sites sites;
    unsigned generation; /* of the guest, and of the options that shape a stride */
    cached_stride strides[STRIDE_CACHE];
    x86_decode_cache decoded;
} persona;

/* Gives the VM its vCPU and probes the host. `p` must be all zeros. */
bool persona_open(persona *p, vm *vm, ram *ram, rs_vendor vendor, bool raw);
/* Forgets the last guest. */
void persona_reset(persona *p);
/* Whether the guest may have used page tables of its own since the reset. */
bool persona_may_have_loaded_cr3(persona *p);

void persona_begin(persona *p, const rs_run_options *options);
/* Runs the guest until something needs the machine. False means that the VM is broken. */
bool persona_run(persona *p, persona_stop *stop);
/* Asks persona_run to finish the current instruction and return STOP_SETTLED. */
void persona_settle(persona *p);
/* Reports a device exit to the trace, once it has been answered. */
void persona_trace_exit(persona *p);

/* Whether everything since the checkpoint was faithful. If it was, that much is taken as checkpointed. */
bool persona_audit(persona *p);
/* Follows a roll back over `stretch` nanoseconds, and makes the next attempt more careful. */
void persona_replay(persona *p, uint64_t stretch);
/* While a replay closes in on its cause, the longest time between checkpoints in nanoseconds; otherwise 0. */
uint64_t persona_slice(const persona *p);
/* From here to the end of the run, only how the guest reaches its end matters. */
void persona_begin_post_mortem(persona *p);

/* Whether the guest can go wrong unseen, so that it should be looked at now and then even if it never exits.
 */
bool persona_speculates(const persona *p);

/* The instruction at RIP in this state, with who would decide it and the vendor's rule. */
rs_instruction persona_describe(persona *p, const rs_cpu *cpu);
/* Who decides this op in the present state when nothing is traced. */
rs_decider persona_decider(const persona *p, const rs_cpu *cpu, x86_op op, bool rex_w);

#endif
