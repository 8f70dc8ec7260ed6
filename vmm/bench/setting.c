/* Pins the process, and finds what about this machine bears on a timing. */
#include "bench/bench.h"

#include <errno.h>
#include <glob.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>

#define RATE_NANOSECONDS 4e6
#define RATE_READINGS    8

static void read_line(const char *path, char *line, size_t size)
{
    FILE *file = fopen(path, "re");
    if (!file || !fgets(line, (int)size, file))
        snprintf(line, size, "unknown");
    line[strcspn(line, "\n")] = '\0';
    if (file)
        fclose(file);
}

static void read_flaws(bench_setting *setting)
{
    glob_t files = {0};
    glob("/sys/devices/system/cpu/vulnerabilities/*", 0, NULL, &files);
    for (size_t i = 0; i < files.gl_pathc && i < BENCH_MAX_FLAWS; i++, setting->flaw_count++) {
        snprintf(setting->flaws[i].name, sizeof setting->flaws[i].name, "%s", basename(files.gl_pathv[i]));
        read_line(files.gl_pathv[i], setting->flaws[i].state, sizeof setting->flaws[i].state);
    }
    globfree(&files);
}

typedef struct {
    uint64_t ticks;
    double nanoseconds;
} moment;

/* Both clocks at once: the least disturbed of a few readings. */
static moment read_clocks(void)
{
    moment best = {0};
    uint64_t shortest = UINT64_MAX;
    for (unsigned i = 0; i < RATE_READINGS; i++) {
        struct timespec now;
        uint64_t before = bench_ticks();
        clock_gettime(CLOCK_MONOTONIC_RAW, &now);
        uint64_t took = bench_ticks() - before;
        if (took < shortest) {
            shortest = took;
            best = (moment){before + took / 2, (double)now.tv_sec * 1e9 + (double)now.tv_nsec};
        }
    }
    return best;
}

/* KVM knows the rate too, but the host's arms must do without KVM. */
static double measure_rate(void)
{
    moment first = read_clocks(), last = first;
    while (last.nanoseconds - first.nanoseconds < RATE_NANOSECONDS)
        last = read_clocks();
    return (double)(last.ticks - first.ticks) / (last.nanoseconds - first.nanoseconds);
}

bool bench_survey(bench_setting *setting, int cpu, rs_error *error)
{
    cpu_set_t only;
    *setting =
        (bench_setting){.cpu = cpu < 0 ? sched_getcpu() : cpu, .has_seccomp = prctl(PR_GET_SECCOMP) > 0};
    CPU_ZERO(&only);
    CPU_SET(setting->cpu, &only);
    if (sched_setaffinity(0, sizeof only, &only) != 0)
        return rs_fail(error, "cannot run on CPU %u: %s; choose another with --pin", setting->cpu,
                       errno == EINVAL ? "it is absent, offline or not allowed" : strerror(errno));
    read_flaws(setting);
    read_line("/sys/devices/system/clocksource/clocksource0/current_clocksource", setting->clocksource,
              sizeof setting->clocksource);
    setting->ticks_per_ns = measure_rate();
    return true;
}
