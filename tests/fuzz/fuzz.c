/* Reading the fuzzer's input, and reporting a broken invariant. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: not true: %s\n", file, line, condition);
    abort();
}

void take_bytes(fuzz_input *input, void *bytes, size_t size)
{
    size_t taken = size < input->size ? size : input->size;
    memset(bytes, 0, size);
    memcpy(bytes, input->bytes, taken);
    input->bytes += taken;
    input->size -= taken;
}

uint64_t take(fuzz_input *input, size_t size)
{
    uint64_t value = 0;
    take_bytes(input, &value, size);
    return value;
}

char *take_text(fuzz_input *input)
{
    char *text = strndup((const char *)input->bytes, input->size);
    require(text);
    input->size = 0;
    return text;
}

bool explained(bool succeeded, const rs_error *error)
{
    require(succeeded || error->message[0]);
    return succeeded;
}
