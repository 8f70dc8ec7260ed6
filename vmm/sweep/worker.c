/* One guest: its runs, and the verdict on them. */
#include "sweep/worker.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

bool worker_open(sweep_worker *w, const sweep_options *options, const atomic_bool *stopping, rs_error *error)
{
    rs_config config = options->config;
    bool both = config.vendor == RS_VENDOR_HOST;
    *w = (sweep_worker){options, stopping, .vendor_count = both ? SWEEP_VENDORS : 1};
    for (size_t i = 0; i < w->vendor_count; i++) {
        config.vendor = both ? RS_VENDOR_INTEL + i : config.vendor;
        if (!(w->machine[i] = rs_create(&config, error)))
            return false;
    }
    return true;
}

void worker_close(sweep_worker *w)
{
    for (size_t i = 0; i < SWEEP_VENDORS; i++) {
        rs_destroy(w->machine[i]);
        log_close(&w->console[i]);
    }
    free(w->events);
}

void sweep_guest_free(sweep_guest *guest)
{
    if (!guest)
        return;
    free(guest->problem);
    free(guest->entry.symbol);
    free(guest);
}

/* Reading a pipe or a terminal could block for ever, out of reach of the timeout. */
static rs_image *open_image(const char *name, rs_loader loader, rs_error *error)
{
    struct stat status;
    if (strcmp(name, "-") == 0 ||
        (stat(name, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))) {
        rs_fail(error, "%s is not a regular file; save the image to one, or use vmm run", name);
        return NULL;
    }
    return rs_image_open(name, loader, error);
}

bool worker_run(sweep_worker *w, size_t side, const rs_image *image, const rs_run_options *how,
                rs_result *result, rs_error *error)
{
    if (*w->stopping)
        return rs_fail(error, "the sweep was stopped");
    return rs_load(w->machine[side], image, &w->options->boot, error) &&
           rs_run(w->machine[side], how, result, error);
}

static bool run_once(sweep_worker *w, size_t side, const rs_image *image, sweep_run *run, rs_error *error)
{
    const sweep_options *options = w->options;
    const rs_run_options how = {
        .timeout = options->timeout, .pace = options->pace, .context = &w->console[side], .write = log_write};
    log_begin(&w->console[side], run);
    return worker_run(w, side, image, &how, &run->result, error);
}

/*
 * A run that the expectations say nothing of must end with status 0. If they say nothing of the guest, its
 * runs must also end alike.
 */
static suite_verdict judge(const sweep_options *options, sweep_guest *guest)
{
    const expectation *line = expect_find(options->expected, guest->name);
    bool ok = (line || !guest->ends_differ) && !(options->same_console && guest->console.found),
         refused = false;
    for (sweep_run *run = guest->run; run < guest->run + guest->run_count; run++) {
        run->expected = line ? line->outcome[run->result.vendor - RS_VENDOR_INTEL] : NULL;
        run->ok = expect_holds(run->expected ? run->expected : "0", &run->result);
        refused |= !run->ok && run->result.end == RS_END_REFUSED;
        ok &= run->ok;
    }
    return ok || options->recording ? SUITE_PASSED : refused ? SUITE_ERROR : SUITE_FAILED;
}

static void compare_runs(sweep_worker *w, const rs_image *image, sweep_guest *guest)
{
    const rs_result *intel = &guest->run[0].result, *amd = &guest->run[1].result;
    bool fault_moved = intel->faults.count > 0 && intel->instruction.address != amd->instruction.address;
    guest->ends_differ = strcmp(rs_outcome(intel).text, rs_outcome(amd).text) != 0;
    guest->console = log_compare(w->console);
    if ((guest->ends_differ || guest->console.found || fault_moved) && !w->options->config.raw &&
        !w->options->recording)
        worker_find_parting(w, image, guest);
}

sweep_guest *worker_examine(sweep_worker *w, const char *name)
{
    rs_error error;
    sweep_guest *guest = must(calloc(1, sizeof *guest));
    rs_image *image = open_image(name, w->options->loader, &error);
    bool ran = image != NULL;
    guest->name = name;
    for (size_t side = 0; ran && side < w->vendor_count; side++)
        ran = run_once(w, side, image, &guest->run[side], &error);

    if (ran) {
        guest->run_count = w->vendor_count;
        if (guest->run_count == SWEEP_VENDORS)
            compare_runs(w, image, guest);
        guest->verdict = judge(w->options, guest);
    } else {
        guest->verdict = SUITE_ERROR;
        guest->problem = must(strdup(error.message));
    }
    rs_image_close(image);
    return guest;
}
