/*
 * Times commands in turn, so that whatever disturbs one disturbs all: race ROUNDS [:: NAME STATUS
 * COMMAND...]... It prints each name with the median seconds and the peak memory in KiB, and fails if a
 * status is another.
 */
#include "kvm/alarm.h"

#include <err.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_RUNNERS 32
#define MAX_ROUNDS  1001

typedef struct {
    char **words; /* the name, the status, then the command */
    uint64_t times[MAX_ROUNDS];
    long peak;
} runner;

static uint64_t run_once(runner *r)
{
    posix_spawn_file_actions_t quiet;
    struct rusage usage;
    pid_t child = 0;
    int status = 0;
    posix_spawn_file_actions_init(&quiet);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        posix_spawn_file_actions_addopen(&quiet, fd, "/dev/null", O_RDWR, 0);
    uint64_t start = alarm_now();
    if (posix_spawnp(&child, r->words[2], &quiet, NULL, r->words + 2, environ) != 0 ||
        wait4(child, &status, 0, &usage) < 0)
        errx(EXIT_FAILURE, "%s: cannot run %s", r->words[0], r->words[2]);
    uint64_t elapsed = alarm_now() - start;
    posix_spawn_file_actions_destroy(&quiet);
    if (!WIFEXITED(status) || WEXITSTATUS(status) != strtol(r->words[1], NULL, 10))
        errx(EXIT_FAILURE, "%s: wait status %#x, where exit status %s was expected", r->words[0], status,
             r->words[1]);
    r->peak = usage.ru_maxrss > r->peak ? usage.ru_maxrss : r->peak;
    return elapsed;
}

static int by_time(const void *a, const void *b)
{
    uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

int main(int argc, char **argv)
{
    static runner runners[MAX_RUNNERS];
    size_t count = 0, rounds = argc > 1 ? strtoul(argv[1], NULL, 10) : 0;
    for (int i = 2; i + 3 < argc && count < MAX_RUNNERS; i++) {
        if (strcmp(argv[i], "::") == 0) {
            argv[i] = NULL;
            runners[count++].words = &argv[i + 1];
        }
    }
    if (count == 0 || rounds == 0 || rounds > MAX_ROUNDS)
        errx(EXIT_FAILURE, "usage: race ROUNDS [:: NAME STATUS COMMAND...]...");
    for (size_t round = 0; round < rounds; round++)
        for (size_t i = 0; i < count; i++)
            runners[i].times[round] = run_once(&runners[i]);
    for (size_t i = 0; i < count; i++) {
        qsort(runners[i].times, rounds, sizeof *runners[i].times, by_time);
        uint64_t median = runners[i].times[rounds / 2];
        printf("%s %.6f %ld\n", runners[i].words[0], (double)median / 1e9, runners[i].peak);
    }
    return EXIT_SUCCESS;
}
