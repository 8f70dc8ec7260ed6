/* Measured figures, for people. */
#ifndef REPORT_FIGURE_H
#define REPORT_FIGURE_H

#include <ringside/ringside.h>

/* Three significant digits, or all of the whole part: "0.00312", "25.1", "152340". */
rs_text figure_text(double value);

#endif
