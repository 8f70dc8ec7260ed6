/* The parts of the matrix's output that are for people. */
#ifndef MATRIX_VIEWS_H
#define MATRIX_VIEWS_H

#include "matrix/matrix.h"

/* Cells that differ only in mode or CPL, and that did the same, share a row in these two. */
void print_side_by_side(FILE *out, const matrix *m, bool differences_only);
void print_unexpected(FILE *out, const matrix *m);

/* One cell, with every field or with only those that are not as expected. */
void print_cell(FILE *out, const matrix *m, const matrix_cell *cell, bool every_field);
/* The command that runs that cell alone. */
rs_text cell_command(const matrix *m, const matrix_cell *cell);

#endif
