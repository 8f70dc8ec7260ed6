/* Spreads guests over threads, and hands their results back in order. */
#include "sweep/worker.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* How far the others may run ahead of a slow guest or a slow reader. This is what bounds the memory. */
#define WINDOW 1024
/* The reader is woken for this many results at a time, or by the clock. */
#define BATCH  32
#define TICK   100000000
#define SECOND 1000000000

typedef struct {
    sweep_pool *pool;
    sweep_worker worker;
    pthread_t thread;
    bool started;
} job;

struct sweep_pool {
    char *const *names;
    size_t count;
    job *jobs;
    unsigned job_count;
    atomic_bool stopping;

    pthread_mutex_t lock;
    pthread_cond_t has_results, has_room;
    size_t claimed, finished, handed_back;
    sweep_guest *window[WINDOW];
};

static void *work(void *argument)
{
    job *j = argument;
    sweep_pool *pool = j->pool;
    pthread_mutex_lock(&pool->lock);
    while (!pool->stopping && pool->claimed < pool->count) {
        if (pool->claimed - pool->handed_back == WINDOW) {
            pthread_cond_wait(&pool->has_room, &pool->lock);
            continue;
        }
        size_t index = pool->claimed++;
        pthread_mutex_unlock(&pool->lock);
        sweep_guest *guest = worker_examine(&j->worker, pool->names[index]);
        pthread_mutex_lock(&pool->lock);
        pool->window[index % WINDOW] = guest;
        pool->finished++;
        if (pool->window[pool->handed_back % WINDOW] &&
            (pool->finished - pool->handed_back >= BATCH || pool->claimed == pool->count))
            pthread_cond_signal(&pool->has_results);
    }
    pthread_mutex_unlock(&pool->lock);
    return NULL;
}

/* The threads block these signals, so that Ctrl-C reaches the reader even in the middle of a stalled write.
 */
static bool start_job(job *j, rs_error *error)
{
    sigset_t stops, before;
    sigemptyset(&stops);
    sigaddset(&stops, SIGINT);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &stops, &before);
    int failure = pthread_create(&j->thread, NULL, work, j);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    j->started = failure == 0;
    return j->started || rs_fail(error, "cannot start a thread: %s; lower --jobs", strerror(failure));
}

sweep_pool *sweep_start(const sweep_options *options, char *const *names, size_t count, unsigned jobs,
                        rs_error *error)
{
    sweep_pool *pool = must(malloc(sizeof *pool));
    *pool = (sweep_pool){names,
                         count,
                         .jobs = must(calloc(jobs, sizeof(job))),
                         .lock = PTHREAD_MUTEX_INITIALIZER,
                         .has_results = PTHREAD_COND_INITIALIZER,
                         .has_room = PTHREAD_COND_INITIALIZER};
    while (pool->job_count < jobs && pool->job_count < count) {
        job *j = &pool->jobs[pool->job_count++];
        j->pool = pool;
        if (!worker_open(&j->worker, options, &pool->stopping, error) || !start_job(j, error)) {
            sweep_stop(pool);
            return NULL;
        }
    }
    return pool;
}

sweep_guest *sweep_next(sweep_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    sweep_guest **slot = &pool->window[pool->handed_back % WINDOW];
    if (!*slot) {
        struct timespec until;
        clock_gettime(CLOCK_MONOTONIC, &until);
        until.tv_sec += (until.tv_nsec + TICK) / SECOND;
        until.tv_nsec = (until.tv_nsec + TICK) % SECOND;
        pthread_cond_clockwait(&pool->has_results, &pool->lock, CLOCK_MONOTONIC, &until);
    }
    sweep_guest *guest = *slot;
    if (guest) {
        *slot = NULL;
        pool->handed_back++;
        pthread_cond_signal(&pool->has_room);
    }
    pthread_mutex_unlock(&pool->lock);
    return guest;
}

size_t sweep_progress(sweep_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    size_t finished = pool->finished;
    pthread_mutex_unlock(&pool->lock);
    return finished;
}

void sweep_stop(sweep_pool *pool)
{
    pthread_mutex_lock(&pool->lock);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->has_room);
    pthread_mutex_unlock(&pool->lock);
    for (job *j = pool->jobs; j < pool->jobs + pool->job_count; j++)
        for (size_t side = 0; j->started && side < j->worker.vendor_count; side++)
            rs_interrupt(j->worker.machine[side]);
    for (job *j = pool->jobs; j < pool->jobs + pool->job_count; j++) {
        if (j->started)
            pthread_join(j->thread, NULL);
        worker_close(&j->worker);
    }
    for (size_t i = 0; i < WINDOW; i++)
        sweep_guest_free(pool->window[i]);
    free(pool->jobs);
    free(pool);
}
