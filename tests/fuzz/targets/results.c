/* A result file, and the page made of it. The strings of the seeds hold markup, which must stay text. */
#include "fuzz.h"

#include "report/page.h"

#include <stdlib.h>
#include <string.h>

static void check_page(const result_file *result)
{
    char *page = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&page, &size);
    require(out);
    page_print(out, (const result_file[]){*result, *result},
               1 + (result->arm_count + result->cell_count) % 2);
    require(fclose(out) == 0 && strlen(page) == size);
    require(strstr(page, "</html>") && !strstr(page, "<script") && !strchr(page, '\033'));
    free(page);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    rs_error error = {0};
    result_file result;
    if (explained(result_parse(&result, "<script>", (const char *)data, size, &error), &error))
        check_page(&result);
    result_free(&result);
    return 0;
}
