/* Hex and the other values of options, and the escaping of whatever a message then quotes. */
#include "fuzz.h"

#include "cli/values.h"
#include "report/text.h"

#include <stdlib.h>
#include <string.h>

static void check_hex(const char *text)
{
    rs_error error = {0};
    uint8_t *bytes = NULL, *again = NULL;
    size_t size = 0, size_again = 0;
    if (explained(parse_hex(text, &bytes, &size, &error), &error)) {
        require(size > 0 && size <= strlen(text) / 2);
        char *plain = must(malloc(2 * size + 1));
        for (size_t i = 0; i < size; i++)
            snprintf(plain + 2 * i, 3, "%02x", bytes[i]);
        require(parse_hex(plain, &again, &size_again, &error));
        require(size_again == size && memcmp(again, bytes, size) == 0);
        free(plain);
    }
    free(bytes);
    free(again);
}

static void check_others(const char *text)
{
    rs_error errors[5] = {0};
    uint64_t number = 0;
    double seconds = 0;
    rs_vendor vendor = RS_VENDOR_HOST;
    rs_mode mode = RS_MODE_64;
    if (explained(parse_number(text, 1, 65535, &number, &errors[0]), &errors[0]))
        require(number >= 1 && number <= 65535 && !strchr(text, '-'));
    if (explained(parse_size(text, &number, &errors[1]), &errors[1]))
        require(strpbrk(text, "0123456789"));
    if (explained(parse_seconds(text, &seconds, &errors[2]), &errors[2]))
        require(seconds >= 0);
    if (explained(parse_vendor(text, &vendor, &errors[3]), &errors[3]))
        require(vendor <= RS_VENDOR_AMD);
    if (explained(parse_mode(text, &mode, &errors[4]), &errors[4]))
        require(mode <= RS_MODE_LEGACY);
}

static void check_visible(const uint8_t *data, size_t size)
{
    char *visible = text_visible((const char *)data, size, false);
    for (size_t at = 0, end = strlen(visible), length = 0; at < end; at += length) {
        unsigned code = 0;
        length = text_character(visible + at, end - at, &code);
        require(length > 0 && code >= ' ' && (code < 0x7f || code > 0x9f));
    }
    free(visible);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = take_text(&(fuzz_input){data, size});
    check_hex(text);
    check_others(text);
    check_visible(data, size);
    free(text);
    return 0;
}
