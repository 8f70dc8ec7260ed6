/* The expectations file of a sweep, and the names that a sweep writes into one. */
#include "fuzz.h"

#include "sweep/expect.h"

#include <stdlib.h>
#include <sys/mman.h>

static FILE *new_file(void)
{
    FILE *file = fdopen(memfd_create("expectations", 0), "w");
    require(file);
    return file;
}

static bool read_and_close(FILE *file, expectations *all)
{
    char path[32];
    rs_error error = {0};
    snprintf(path, sizeof path, "/proc/self/fd/%d", fileno(file));
    require(fflush(file) == 0);
    bool was_read = explained(expect_read(all, path, &error), &error);
    fclose(file);
    return was_read;
}

static void check_row(const expectations *all, const expectation *row)
{
    const rs_result result = {.end = RS_END_EXIT_PORT, .status = 3, .exit_value = 3, .vendor = RS_VENDOR_AMD};
    require(row->is_pattern || expect_find(all, row->name) == row);
    require(row->outcome[0] || row->outcome[1]);
    for (size_t side = 0; side < SWEEP_VENDORS; side++) {
        if (row->outcome[side]) {
            require(expect_is_outcome(row->outcome[side]));
            expect_holds(row->outcome[side], &result);
        }
    }
}

/* Whatever an image is called, the line that is recorded for it speaks of it and is no pattern. */
static void check_name(const char *name)
{
    expectations all = {0};
    FILE *file = new_file();
    expect_put_name(file, name);
    fputs(" halted\n", file);
    require(read_and_close(file, &all) && all.count == 1 && all.plain_count == 1 && expect_find(&all, name));
    expect_close(&all);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    expectations all = {0};
    FILE *file = new_file();
    fwrite(data, 1, size, file);
    if (read_and_close(file, &all)) {
        for (size_t i = 0; i < all.count; i++)
            check_row(&all, &all.rows[i]);
        expect_find(&all, "build/guests/kernel.bin");
    }
    expect_close(&all);

    char *name = take_text(&(fuzz_input){data, size});
    if (*name)
        check_name(name);
    free(name);
    return 0;
}
