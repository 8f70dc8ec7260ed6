/* Splits UTF-8 text into lines, with or without a byte-order mark and whatever its line ends. */
#include "sweep/lines.h"

#include "report/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#define MAX_MIB 256

static bool has_prefix(const line_file *file, const char *prefix)
{
    return strncmp(file->at, prefix, strlen(prefix)) == 0;
}

static bool read_stream(line_file *file, FILE *in, rs_error *error)
{
    size_t size = 0;
    for (size_t capacity = BUFSIZ; in && !feof(in) && !ferror(in); capacity *= 2) {
        if (size >= (size_t)MAX_MIB << 20)
            return rs_fail(error, "%s reaches the limit of %d MiB; is it the right file?", file->name,
                           MAX_MIB);
        file->bytes = must(realloc(file->bytes, capacity + 1));
        size += fread(file->bytes + size, 1, capacity - size, in);
    }
    if (!file->bytes || ferror(in))
        return rs_fail(error, "cannot read %s: %s", file->name, strerror(errno));
    file->at = file->bytes;
    file->end = file->bytes + size;
    *file->end = '\0';
    file->has_nul = strlen(file->bytes) < size;
    if (has_prefix(file, "\xff\xfe") || has_prefix(file, "\xfe\xff"))
        return rs_fail(error, "%s is in UTF-16; save it as UTF-8", file->name);
    file->at += has_prefix(file, "\xef\xbb\xbf") ? 3 : 0;
    return true;
}

bool lines_read(line_file *file, const char *path, rs_error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    *file = (line_file){.name = is_stdin ? "standard input" : path};
    FILE *in = is_stdin ? stdin : fopen(path, "re");
    bool done = read_stream(file, in, error);
    if (in && !is_stdin)
        fclose(in);
    return done;
}

char *lines_next(line_file *file)
{
    char *line = file->at;
    if (line >= file->end)
        return NULL;
    char *end = line + strcspn(line, file->has_nul ? "" : "\r\n");
    file->at = end + (end[0] == '\r' && end[1] == '\n' ? 2 : 1);
    while (!file->has_nul && end > line && (end[-1] == ' ' || end[-1] == '\t'))
        end--;
    *end = '\0';
    file->number++;
    return file->has_nul ? line : line + strspn(line, " \t");
}
