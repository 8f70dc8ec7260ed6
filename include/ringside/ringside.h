/*
 * Ringside: run a guest on KVM as an Intel or an AMD processor.
 *
 * A function that can fail returns false or NULL and fills in an rs_error. The library never prints or
 * exits. Machines are independent: each may be used by one thread at a time.
 */
#ifndef RINGSIDE_RINGSIDE_H
#define RINGSIDE_RINGSIDE_H

#include <ringside/abi.h>
#include <ringside/cpu.h>

#ifdef __cplusplus
extern "C" {
#endif

const char *rs_version(void);

typedef struct {
    char message[512]; /* the cause and, where there is one, the fix */
} rs_error;

/* Formats a message into `error` and returns false. */
bool rs_fail(rs_error *error, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* ---- Images ---- */

typedef struct rs_image rs_image;

typedef enum {
    RS_LOADER_AUTO, /* chosen by content */
    RS_LOADER_FLAT,
    RS_LOADER_ELF,
    RS_LOADER_MULTIBOOT,
    RS_LOADER_MULTIBOOT2,
} rs_loader;

/* Reads a file or a pipe; "-" is standard input. */
rs_image *rs_image_open(const char *path, rs_loader loader, rs_error *error);
/* The same from memory. The bytes are copied. */
rs_image *rs_image_from_bytes(const char *name, const void *bytes, size_t size, rs_loader loader,
                              rs_error *error);
/* Flat code that ends the run, with RS_END_SNIPPET, when execution runs off its end. */
rs_image *rs_image_from_code(const void *code, size_t size, rs_error *error);
void rs_image_close(rs_image *image);

/* The symbol that covers `address` and the offset into it, or NULL. The name lives as long as the image. */
const char *rs_image_symbol(const rs_image *image, uint64_t address, uint64_t *offset);

/* 32 or 64 for an image that is an ELF file, by its class, and otherwise 0. */
unsigned rs_image_bits(const rs_image *image);

/* ---- Machines ---- */

typedef struct rs_machine rs_machine;

typedef enum {
    RS_IRQCHIP_AUTO, /* for ELF and Multiboot images, but not for flat ones */
    RS_IRQCHIP_ON,
    RS_IRQCHIP_OFF,
} rs_irqchip;

#define RS_DEFAULT_MEMORY (UINT64_C(64) << 20)
#define RS_MIN_MEMORY     (UINT64_C(2) << 20)
#define RS_MAX_MEMORY     (UINT64_C(64) << 30)

/* All zeros is a usable configuration. */
typedef struct {
    rs_vendor vendor;
    bool raw;        /* set CPUID only and correct nothing */
    uint64_t memory; /* bytes of RAM; 0 means RS_DEFAULT_MEMORY */
    rs_irqchip irqchip;
} rs_config;

/* KVM is first opened by rs_load or rs_reset, so that is where its absence is reported. */
rs_machine *rs_create(const rs_config *config, rs_error *error);
void rs_destroy(rs_machine *machine);

/* A file handed to a Multiboot kernel. */
typedef struct {
    const void *bytes;
    size_t size;
    const char *command_line;
} rs_module;

/* How an image starts. All zeros means CPL 0 in 64-bit mode. */
typedef struct {
    unsigned cpl;
    rs_mode mode;
    const char *command_line; /* Multiboot: follows the image's name */
    const rs_module *modules;
    size_t module_count;
} rs_boot;

/* Returns RAM, registers and devices to their first state. The cost follows what the last guest changed. */
bool rs_reset(rs_machine *machine, rs_error *error);
/* Resets the machine and loads an image, which may be closed afterwards. `boot` may be NULL. */
bool rs_load(rs_machine *machine, const rs_image *image, const rs_boot *boot, rs_error *error);

/* ---- Results ---- */

typedef enum {
    RS_BY_CPU, /* ran natively */
    RS_BY_KVM, /* emulated in the kernel */
    RS_BY_VMM, /* worked out by Ringside's model */
} rs_decider;

/* One instruction, where and how it ran. */
typedef struct {
    bool known;
    uint64_t address;
    uint8_t bytes[RS_MAX_INSTRUCTION];
    uint8_t length; /* 0 when it could not be fetched */
    uint8_t cpl;
    uint8_t bits; /* for rs_disassemble */
    rs_mode mode;
    rs_decider decided_by;
    const char *entry; /* "syscall", "int" and so on for an instruction of the personality, or NULL */
    const char *rule;  /* the vendor's rule for it, as a static sentence, or NULL */
} rs_instruction;

typedef enum {
    RS_END_HALTED,
    RS_END_EXIT_PORT,
    RS_END_ENTERED, /* a built-in entry handler was reached */
    RS_END_SNIPPET, /* execution ran off the end of a snippet */
    RS_END_FAULT,   /* an exception reached a built-in handler */
    RS_END_TRIPLE_FAULT,
    RS_END_TIMEOUT,
    RS_END_INTERRUPTED, /* by rs_interrupt; rs_run continues from here */
    RS_END_PAUSED,      /* at a breakpoint or after a step; rs_run continues from here */
    RS_END_REFUSED,     /* the guest did something that cannot be run faithfully */
} rs_end;

/* Why KVM_RUN returned to the VMM. */
typedef enum {
    RS_EXIT_IO,
    RS_EXIT_MMIO,
    RS_EXIT_HLT,
    RS_EXIT_MSR,
    RS_EXIT_DEBUG,     /* a breakpoint or a step of the VMM's */
    RS_EXIT_EXCEPTION, /* an exception or an interrupt that the VMM caught, to deliver it itself */
    RS_EXIT_GUARD,     /* an access to a page that the VMM watches */
    RS_EXIT_EMULATION_FAILURE,
    RS_EXIT_SHUTDOWN,
    RS_EXIT_FAILED_ENTRY,
    RS_EXIT_OTHER,
    RS_EXIT_REASONS,
} rs_exit_reason;

enum {
    RS_STATUS_TIMEOUT = 124,
    RS_STATUS_ERROR = 125,
    RS_STATUS_SIGNAL = 128, /* plus the signal that Linux would send */
    RS_STATUS_TRIPLE_FAULT = 134,
};

typedef struct {
    rs_end end;
    int status;          /* what `vmm run` exits with */
    uint32_t exit_value; /* RS_END_EXIT_PORT: what was written */
    unsigned handler;    /* RS_END_ENTERED, RS_END_FAULT: a vector or an RS_HANDLER_* index */
    bool has_frame;      /* the handler was reached through the IDT, and this was pushed: */
    rs_frame frame;
    rs_fault_chain faults;      /* RS_END_FAULT, RS_END_TRIPLE_FAULT; may be empty if it was not found */
    rs_instruction instruction; /* the one that the verdict is about */
    rs_cpu cpu;                 /* at the end; after a triple fault, at its first fault */
    rs_vendor vendor;           /* never RS_VENDOR_HOST */
    bool raw;
    uint64_t exits[RS_EXIT_REASONS];
    uint64_t corrections; /* entry instructions that the model carried out */
    uint64_t replays;     /* stretches that were run again, more carefully */
    uint64_t nanoseconds;
    char refusal[256]; /* RS_END_REFUSED: why */
} rs_result;

/* Names are static strings: "cpu", "triple-fault", "io". */
const char *rs_decider_name(rs_decider decider);
const char *rs_end_name(rs_end end);
const char *rs_exit_name(rs_exit_reason reason);

/* The signal that Linux turns an exception into. */
int rs_vector_signal(unsigned vector);

/* What happened in a few words, which are equal when two runs ended alike: "#GP(0x40a)", "exit 3". */
rs_text rs_outcome(const rs_result *result);
/* The instruction in Intel syntax, with any prefix that makes it invalid. */
rs_text rs_instruction_text(const rs_instruction *instruction);

/* ---- Tracing ---- */

typedef enum {
    RS_EVENT_EXIT,     /* KVM_RUN returned */
    RS_EVENT_ENTRY,    /* an instruction of the personality ran, or faulted */
    RS_EVENT_DELIVERY, /* any other exception or interrupt was delivered */
    RS_EVENT_STEP,     /* any other instruction ran */
    RS_EVENT_REPLAY,   /* the guest was put back, so some earlier events will happen again */
} rs_event_kind;

typedef struct {
    rs_event_kind kind;
    uint64_t start;    /* CLOCK_MONOTONIC, in nanoseconds */
    uint64_t duration; /* spent in the VMM */
    rs_instruction instruction;
    /* EXIT: it happened only because of the trace. ENTRY: untraced, the instruction causes no exit. */
    bool only_when_traced;

    /* EXIT */
    rs_exit_reason reason;
    bool is_write;
    uint64_t address; /* port, physical address or MSR */
    uint64_t value;
    unsigned size, count;

    /* ENTRY, DELIVERY, and `after` for STEP too: valid during the call only */
    const rs_fault_chain *faults;
    const rs_cpu *after;
} rs_event;

/* ---- Running ---- */

typedef enum {
    RS_PACE_FAST,    /* as fast as correctness allows */
    RS_PACE_GUIDED,  /* the model carries out every entry instruction */
    RS_PACE_STEPPED, /* the same, one instruction at a time: the reference for the other two */
} rs_pace;

/* All zeros runs with no timeout and drops the console. */
typedef struct {
    double timeout; /* seconds; 0 means none */
    rs_pace pace;   /* a raw machine has only RS_PACE_FAST */
    void *context;  /* passed to the callbacks */
    /* Receives console output. Returning false fails the run. */
    bool (*write)(void *context, const char *bytes, size_t size);
    /* Supplies serial input without blocking, and returns how many bytes there were. */
    size_t (*read)(void *context, char *bytes, size_t capacity);
    /* Optional. With it, `read` is called only when the guest takes a byte, and for that one byte. */
    bool (*has_input)(void *context);
    /* Traces the run, at RS_PACE_GUIDED or slower. On a raw machine it sees exits only. */
    void (*trace)(void *context, const rs_event *event);

    const uint64_t *breakpoints; /* linear addresses to pause at, other than where the run starts */
    size_t breakpoint_count;
    bool step_once;        /* pause after one instruction */
    bool continue_at_halt; /* HLT exits to the VMM and the guest goes on, for timing that exit */
    bool skip_post_mortem; /* do not replay the end of the run to find the instruction behind it */
} rs_run_options;

/*
 * Runs until the guest ends or pauses. False means that the host failed; whatever the guest does is a result.
 * The library takes SIGRTMAX - 1 for its timers. `options` may be NULL.
 */
bool rs_run(rs_machine *machine, const rs_run_options *options, rs_result *result, rs_error *error);

/* Ends the run in progress, or the next one, with RS_END_INTERRUPTED. Safe from any thread or signal handler.
 */
void rs_interrupt(rs_machine *machine);

/* ---- Inspecting, between runs ---- */

void rs_get_cpu(const rs_machine *machine, rs_cpu *cpu);
void rs_set_cpu(rs_machine *machine, const rs_cpu *cpu);

/* The state in which the event of `result` arose: its `cpu`, with any frame taken back off. */
void rs_cpu_at_event(rs_machine *machine, const rs_result *result, rs_cpu *cpu);

/* Linear addresses, through the guest's page tables but whatever their permissions. They return the bytes
 * done. */
size_t rs_read(rs_machine *machine, uint64_t address, void *bytes, size_t size);
size_t rs_write(rs_machine *machine, uint64_t address, const void *bytes, size_t size);

/* The x87 and SSE registers, as FXSAVE lays them out. */
#define RS_FPU_SIZE 512
bool rs_get_fpu(rs_machine *machine, uint8_t area[RS_FPU_SIZE], rs_error *error);
bool rs_set_fpu(rs_machine *machine, const uint8_t area[RS_FPU_SIZE], rs_error *error);

/* What the guest's CPUID returns in EAX, EBX, ECX and EDX; zeros for a leaf that it does not have. */
void rs_cpuid(const rs_machine *machine, uint32_t leaf, uint32_t subleaf, uint32_t registers[4]);

/* KVM's own counters for the vCPU, such as "exits" and "insn_emulation". They only grow, across resets too.
 */
#define RS_MAX_COUNTERS 96
typedef struct {
    struct {
        const char *name; /* lives until the next rs_load */
        uint64_t value;
    } counter[RS_MAX_COUNTERS];
    size_t count;
} rs_counters;

bool rs_get_counters(rs_machine *machine, rs_counters *counters, rs_error *error);
/* 0 for a name that this kernel does not have. */
uint64_t rs_counter(const rs_counters *counters, const char *name);

/* ---- The host ---- */

typedef struct {
    /* Known without KVM. */
    rs_vendor vendor;
    char processor[64];
    char kernel[80];
    char backend[32];        /* the loaded module, such as "kvm_intel"; for display only */
    char hypervisor[16];     /* what this machine itself runs under, or empty */
    bool emulated_processor; /* the processor is itself software, as in a lab */

    /* Found by probing; `problem` says why when KVM is not usable. */
    bool usable;
    rs_error problem;
    bool emulates_ring0; /* KVM interprets everything but 64-bit CPL 3 */
    bool breakpoints;    /* hardware breakpoints fire */
    uint32_t tsc_khz;
} rs_host;

/* Fills in the first part and clears the second. */
void rs_host_query(rs_host *host);
/* Fills in the second part from a machine, or from one of its own if that is NULL. */
void rs_host_probe(rs_host *host, rs_machine *machine);

/* The instructions of the personality, by index from 0 until NULL: "syscall", "sysret" and so on. */
const char *rs_entry_name(unsigned index);
/* Who decides that instruction on this machine, in the state that it is in now, when it is not traced. */
rs_decider rs_entry_decider(const rs_machine *machine, unsigned index);

#ifdef __cplusplus
}
#endif

#endif
