/* The verdict of one run, for a person. */
#ifndef REPORT_VERDICT_H
#define REPORT_VERDICT_H

#include <ringside/ringside.h>
#include <stdio.h>

void verdict_print(FILE *out, const rs_result *result);

#endif
