/* Runs cells: set the scene, predict, run, observe, compare. */
#include "matrix/matrix.h"
#include "matrix/predict.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* CPUID always exits to KVM, and it is KVM that chooses whether an MSR does. */
static rs_decider usual_decider(const rs_machine *machine, const char *entry)
{
    for (unsigned i = 0; entry && rs_entry_name(i); i++)
        if (strcmp(rs_entry_name(i), entry) == 0)
            return rs_entry_decider(machine, i);
    return RS_BY_KVM;
}

static rs_decider actual_decider(const matrix_scene *scene, const rs_result *result, rs_decider usual)
{
    if (result->instruction.known && result->instruction.address == scene->snippet.at)
        return result->instruction.decided_by;
    bool msr_was_modelled = !scene->place.instruction->entry && result->exits[RS_EXIT_MSR] > 0;
    return msr_was_modelled ? RS_BY_VMM : usual;
}

static void observe_far_call(matrix_outcome *outcome, rs_machine *machine, const matrix_prediction *p)
{
    static const matrix_field pushed[] = {FIELD_FRAME_RIP, FIELD_FRAME_CS, FIELD_FRAME_RSP, FIELD_FRAME_SS};
    for (size_t i = 0; i < sizeof pushed / sizeof *pushed && outcome_has(&p->outcome, pushed[i]); i++) {
        uint64_t word = 0;
        if (rs_read(machine, outcome->value[FIELD_RSP] + i * p->call_width, &word, p->call_width) > 0)
            outcome_set(outcome, pushed[i], word);
    }
}

static matrix_outcome observe(rs_machine *machine, const rs_result *result, const matrix_prediction *p)
{
    const rs_frame *frame = &result->frame;
    matrix_outcome outcome = {.end = result->end, .handler = result->handler};
    outcome_take_cpu(&outcome, &result->cpu);
    if (result->has_frame) {
        if (frame->has_error)
            outcome_set(&outcome, FIELD_FRAME_ERROR, frame->error);
        outcome_set(&outcome, FIELD_FRAME_RIP, frame->rip);
        outcome_set(&outcome, FIELD_FRAME_CS, frame->cs);
        outcome_set(&outcome, FIELD_FRAME_RFLAGS, frame->rflags);
        outcome_set(&outcome, FIELD_FRAME_RSP, frame->rsp);
        outcome_set(&outcome, FIELD_FRAME_SS, frame->ss);
    } else if (p->call_width) {
        observe_far_call(&outcome, machine, p);
    }
    return outcome;
}

matrix_words cell_summary(const matrix_cell *cell, const matrix_outcome *outcome)
{
    const matrix_place *place = &cell->place;
    return outcome_summary(outcome, place->cpl,
                           place->condition->shows ? place->condition->shows : place->instruction->shows);
}

static void judge(matrix_cell *cell)
{
    cell->ok = outcome_matches(&cell->expected, &cell->observed);
    cell->expected_words = cell_summary(cell, &cell->expected);
    cell->observed_words = cell->ok ? cell->expected_words : cell_summary(cell, &cell->observed);
    if (!cell->ok)
        outcome_contrast(&cell->expected, &cell->observed, &cell->expected_words, &cell->observed_words);
}

bool matrix_run_cell(matrix_cell *cell, rs_machine *machine, double timeout, rs_error *error)
{
    matrix_scene scene;
    matrix_prediction prediction;
    rs_result result = {0};
    if (!scene_build(&scene, &cell->place, machine, error))
        return false;
    predict(&prediction, &scene);
    rs_decider usual = usual_decider(machine, cell->place.instruction->entry);

    /* If KVM itself fails on a cell, that is the cell's outcome. The next load starts a new VM. */
    bool ran =
        rs_run(machine, &(rs_run_options){.timeout = timeout, .skip_post_mortem = true}, &result, error);
    const char *remark = ran ? result.refusal : error->message;
    free(cell->remark);
    cell->remark = *remark ? must(strdup(remark)) : NULL;
    cell->expected = prediction.outcome;
    cell->observed = ran ? observe(machine, &result, &prediction) : (matrix_outcome){.end = RS_END_REFUSED};
    cell->rule = prediction.why;
    cell->decided_by = actual_decider(&scene, &result, usual);
    cell->nanoseconds = result.nanoseconds;
    memcpy(cell->exits, result.exits, sizeof cell->exits);
    judge(cell);
    return true;
}

/* One vendor's share of the work. */
typedef struct {
    matrix *matrix;
    const matrix_options *options;
    rs_vendor vendor;
    rs_host host;
    bool failed;
    rs_error error;
} lane;

/* The indexes of the lane's cells, by the inside-out Fisher-Yates shuffle if there is a seed. */
static size_t *running_order(const lane *l, size_t *count)
{
    uint64_t seed = l->options->seed;
    unsigned short state[3] = {seed, seed >> 16, seed >> 32};
    size_t *order = must(calloc(l->matrix->count, sizeof *order));
    for (size_t i = 0; i < l->matrix->count; i++) {
        if (l->matrix->cells[i].place.vendor != l->vendor)
            continue;
        size_t slot = seed ? (size_t)nrand48(state) % (*count + 1) : *count;
        order[(*count)++] = order[slot];
        order[slot] = i;
    }
    return order;
}

static void *run_lane(void *argument)
{
    lane *l = argument;
    const rs_config config = {.vendor = l->vendor, .raw = l->matrix->raw, .memory = SCENE_MEMORY};
    size_t count = 0, *order = running_order(l, &count);
    rs_machine *machine = NULL;
    for (size_t i = 0; i < count && !l->failed; i++) {
        if (i == 0 || l->options->fresh) {
            rs_destroy(machine);
            machine = rs_create(&config, &l->error);
        }
        l->failed = !machine ||
                    !matrix_run_cell(&l->matrix->cells[order[i]], machine, l->options->timeout, &l->error);
    }
    if (machine && !l->failed)
        rs_host_probe(&l->host, machine);
    rs_destroy(machine);
    free(order);
    return NULL;
}

bool matrix_run(matrix *m, const matrix_options *options, rs_host *host, rs_error *error)
{
    lane intel = {m, options, RS_VENDOR_INTEL, .host = *host},
         amd = {m, options, RS_VENDOR_AMD, .host = *host};
    pthread_t thread;
    int failure = pthread_create(&thread, NULL, run_lane, &amd);
    if (failure)
        return rs_fail(error, "cannot start a thread: %s", strerror(failure));
    run_lane(&intel);
    pthread_join(thread, NULL);
    *host = intel.host.usable ? intel.host : amd.host;
    *error = intel.failed ? intel.error : amd.error;
    return !intel.failed && !amd.failed;
}
