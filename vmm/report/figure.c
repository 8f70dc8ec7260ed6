/* Rounds a figure to the digits that a timing can support. */
#include "report/figure.h"

#include <math.h>
#include <stdio.h>

#define MAX_DECIMALS 7

rs_text figure_text(double value)
{
    rs_text out;
    int decimals = value > 0 ? (int)fmax(0, fmin(2 - floor(log10(value * 1.0005)), MAX_DECIMALS)) : 0;
    snprintf(out.text, sizeof out.text, "%.*f", decimals, value);
    return out;
}
