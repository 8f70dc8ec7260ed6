/* The text files that a sweep reads: a list of images, and expectations. */
#ifndef SWEEP_LINES_H
#define SWEEP_LINES_H

#include <ringside/ringside.h>

typedef struct {
    const char *name; /* for messages */
    char *bytes, *at, *end;
    bool has_nul;
    size_t number; /* of the line that was taken last */
} line_file;

/* Reads all of a file; "-" is standard input. The caller frees `bytes`, whether or not it succeeds. */
bool lines_read(line_file *file, const char *path, rs_error *error);
/* The next line without its outer blanks, or NULL. In a file that has NULs, it is all that lies between two.
 */
char *lines_next(line_file *file);

#endif
