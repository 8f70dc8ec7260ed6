/* vmm bench as values: what to time, how it came out, and the ways to print that. */
#ifndef BENCH_BENCH_H
#define BENCH_BENCH_H

#include "bench/attempt.h"
#include "report/table.h"

#define BENCH_MIN_ATTEMPTS    9
#define BENCH_MAX_ATTEMPTS    10000
#define BENCH_MAX_WORKING_SET 8192

/* Who executed an arm. Only in the first three is its time that of the thing it is named for. */
typedef enum {
    RAN_NATIVELY,
    RAN_TO_KVM,   /* a real VM exit, handled in the kernel */
    RAN_TO_VMM,   /* a real VM exit, handled in user space */
    RAN_EMULATED, /* KVM interpreted some or all of it */
    RAN_GUIDED,   /* the VMM stopped it to look ahead */
    RAN_CORRECTED,
    RAN_KINDS,
} bench_execution;

typedef struct {
    const char *name, *meaning;
    rs_decider decided_by;
} bench_execution_words;

extern const bench_execution_words bench_executions[RAN_KINDS];

typedef struct bench_row {
    const bench_arm *arm;
    bench_failure failure;
    bench_shape shape;
    unsigned attempts;
    /* For one iteration. */
    double ticks_min, ticks_median, ticks_spread; /* the spread is the interquartile range */
    double counts[COUNT_KINDS];
    bench_execution execution;
    bool is_hardware;                  /* a real processor did what the arm is named for */
    const struct bench_row *reference; /* what its ratio is to, if that was timed too */
} bench_row;

#define BENCH_MAX_FLAWS 48

/* What bears on a timing, beyond rs_host. */
typedef struct {
    struct {
        char name[48], state[256];
    } flaws[BENCH_MAX_FLAWS]; /* as in /sys/devices/system/cpu/vulnerabilities */
    size_t flaw_count;
    char clocksource[32];
    bool has_seccomp; /* a filter was inherited, so it slows the host's arms too */
    unsigned cpu;
    double ticks_per_ns;
} bench_setting;

typedef struct {
    rs_host host;
    bench_setting setting;
    rs_config config;
    bench_guest guest;
    bench_worker worker;
    double seconds;    /* to go on for, after the least number of attempts */
    unsigned attempts; /* exactly so many instead, or 0 */
    void (*progress)(const char *arm, unsigned attempt, double fraction);
    bench_row *rows;
    size_t row_count;
} bench_run;

/* Adds the built-in arms whose name or group one of the filters matches; with no filter, all of them. */
bool bench_select(bench_run *run, char *const *filters, size_t count, rs_error *error);
void bench_add(bench_run *run, const bench_arm *arm);

/* Pins the process to `cpu`, or where it is if that is negative, and looks at the machine. */
bool bench_survey(bench_setting *setting, int cpu, rs_error *error);
/* Starts what the rows need. A host with no KVM is no failure. It goes before cli_confine. */
bool bench_open(bench_run *run, rs_error *error);
bool bench_measure(bench_run *run, rs_error *error);
void bench_close(bench_run *run);

/* Fills in a row from its `attempts` samples. */
void bench_summarise(bench_row *row, const bench_sample *samples, const rs_host *host);

static inline bool bench_is_timed(const bench_row *row)
{
    return !*row->failure.outcome;
}

/* Of the minima, which a busy neighbour moves far less than the medians. The row must have a reference. */
static inline double bench_ratio(const bench_row *row)
{
    return row->ticks_min / row->reference->ticks_min;
}

/* How often the body ran in one timing. */
static inline uint64_t bench_iterations(const bench_row *row)
{
    return (uint64_t)row->shape.passes * row->shape.copies;
}

void bench_print_list(FILE *out, const bench_run *run);
/* As text or Markdown. */
void bench_print_table(FILE *out, const bench_run *run, output_format format);
/* As JSON or CSV. */
void bench_print_data(FILE *out, const bench_run *run, output_format format);

#endif
