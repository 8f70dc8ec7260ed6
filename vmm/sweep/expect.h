/* The expectations file: how each guest should end under each vendor. docs/sweep.md has its syntax. */
#ifndef SWEEP_EXPECT_H
#define SWEEP_EXPECT_H

#include <ringside/ringside.h>
#include <stdio.h>

#define SWEEP_VENDORS 2

typedef struct {
    char *name;
    char *outcome[SWEEP_VENDORS]; /* Intel's, then AMD's; NULL where the line says nothing */
    size_t line;
    bool is_pattern;
    bool used;
} expectation;

/* All zeros expects nothing. */
typedef struct {
    expectation *rows; /* plain names in sorted order, then patterns in the order of the file */
    size_t count, plain_count;
} expectations;

/* The caller closes it, whether or not this succeeds. */
bool expect_read(expectations *all, const char *path, rs_error *error);
void expect_close(expectations *all);
/* The line that speaks of this image, or NULL. */
expectation *expect_find(const expectations *all, const char *image);

/* Whether an expectation may say this. */
bool expect_is_outcome(const char *outcome);
bool expect_holds(const char *outcome, const rs_result *result);

/* Prints an image's name so that it reads back as that one image. */
void expect_put_name(FILE *out, const char *image);

#endif
