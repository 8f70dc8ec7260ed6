/* An output file that appears whole or not at all, though its writer is confined or is killed. */
#ifndef CLI_WHOLE_FILE_H
#define CLI_WHOLE_FILE_H

#include <ringside/ringside.h>
#include <stdio.h>

typedef struct {
    FILE *out;
    const char *path;
    int keeper; /* a socket, or -1 for a pipe or a device, which is written directly */
} whole_file;

/* Goes before cli_confine, and before a machine exists. */
bool whole_file_open(whole_file *file, const char *path, rs_error *error);
/* Puts the file in place. `failure` is the errno of an earlier write, or 0. */
bool whole_file_commit(whole_file *file, int failure, rs_error *error);
/* Throws away a file that is still open, and leaves any earlier one as it was. */
void whole_file_close(whole_file *file);

#endif
