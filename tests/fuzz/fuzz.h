/* What the fuzz targets share. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include <ringside/ringside.h>

/* Each file in targets/ defines this, and libFuzzer calls it. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A broken invariant is a crash, whatever NDEBUG says. */
#define require(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* The input, taken from its front. Past its end it gives zeros. */
typedef struct {
    const uint8_t *bytes;
    size_t size;
} fuzz_input;

void take_bytes(fuzz_input *input, void *bytes, size_t size);
uint64_t take(fuzz_input *input, size_t size);
/* The rest of it, as a string for the caller to free. */
char *take_text(fuzz_input *input);

/* Requires that a call which failed has left a message. `error` must have started empty. */
bool explained(bool succeeded, const rs_error *error);

/* The one machine, with 4 MiB of cleared RAM and no KVM behind it: it can be loaded but not run. */
rs_machine *machine_without_kvm(void);

#endif
