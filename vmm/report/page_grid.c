/* One matrix as a grid: a row for each instruction, condition and vendor, a column for each mode and CPL. */
#include "report/page.h"
#include "report/words.h"

#include <string.h>

#define MAX_LISTED 8

static void put_headings(FILE *out, const result_file *result)
{
    page_put(out, "<thead><tr><th rowspan=\"2\" class=\"what\">Instruction<th rowspan=\"2\">Vendor");
    for (size_t first = 0, end = 0; first < result->column_count; first = end) {
        const char *mode = result->columns[first]->mode;
        while (end < result->column_count && strcmp(result->columns[end]->mode, mode) == 0)
            end++;
        page_put(out, "<th colspan=\"%z\">%t", end - first,
                 strcmp(mode, "64") == 0 ? words_for_mode(RS_MODE_64) : mode);
    }
    page_put(out, "\n<tr>");
    for (size_t column = 0; column < result->column_count; column++)
        page_put(out, "<th scope=\"col\">CPL %z", (size_t)result->columns[column]->cpl);
    page_put(out, "\n<tbody>\n");
}

static const char *class_of(const result_cell *cell)
{
    for (rs_decider by = RS_BY_CPU; by <= RS_BY_VMM; by++)
        if (strcmp(cell->decided_by, rs_decider_name(by)) == 0)
            return rs_decider_name(by);
    return "unknown";
}

static void put_cell(FILE *out, const result_cell *cell)
{
    page_put(out, "<div class=\"cell %t%t\" title=\"%t, decided by %t\">%t", class_of(cell),
             cell->ok ? "" : " bad", cell->name, cell->decided_by, cell->observed);
    if (!cell->ok)
        page_put(out, "<small>✗ expected %t</small>", cell->expected);
    page_put(out, "</div>");
}

static void put_legend(FILE *out, const result_file *result)
{
    size_t wrong = 0, decided[RS_BY_VMM + 1] = {0};
    for (const result_cell *cell = result->cells; cell < result->cells + result->cell_count; cell++) {
        wrong += !cell->ok;
        for (rs_decider by = RS_BY_CPU; by <= RS_BY_VMM; by++)
            decided[by] += cell->ok && strcmp(cell->decided_by, rs_decider_name(by)) == 0;
    }
    page_put(out, "<ul class=\"legend\">");
    for (rs_decider by = RS_BY_CPU; by <= RS_BY_VMM; by++)
        page_put(out, "<li><i class=\"key %t\"></i>%z %t (%t)", rs_decider_name(by), decided[by],
                 words_for_decider(by), rs_decider_name(by));
    page_put(out, "<li><i class=\"key bad\"></i>%z not as expected</ul>\n", wrong);
}

static bool is_plain(const result_cell *cell)
{
    return !*cell->condition || strcmp(cell->condition, "plain") == 0;
}

/* A few wrong cells would be hard to find among thousands. */
static void put_surprises(FILE *out, const result_file *result)
{
    size_t wrong = 0;
    for (const result_cell *cell = result->cells; cell < result->cells + result->cell_count; cell++)
        if (!cell->ok && wrong++ < MAX_LISTED)
            page_put(out, "<p class=\"surprise\"><code>%t</code> gave <b>%t</b>, where %t was expected\n",
                     *cell->name ? cell->name : cell->instruction, cell->observed, cell->expected);
    if (wrong > MAX_LISTED)
        page_put(out, "<p class=\"surprise\">and %z more\n", wrong - MAX_LISTED);
}

/* Prints the cells that share the row and the vendor of the first, and returns the one after them. */
static const result_cell *put_row(FILE *out, const result_file *result, const result_cell *first)
{
    const result_cell *cell = first, *end = result->cells + result->cell_count;
    rs_vendor vendor = RS_VENDOR_HOST;
    if (first == result->cells || first[-1].row != first->row)
        page_put(out, "<tr class=\"first\"><th class=\"what\"><code>%t</code><small>%t</small>",
                 first->instruction, is_plain(first) ? "" : first->condition);
    else
        page_put(out, "<tr><th class=\"what\">");
    bool is_known = rs_vendor_from_name(first->vendor, &vendor) && vendor != RS_VENDOR_HOST;
    page_put(out, "<th scope=\"row\">%t", is_known ? words_for_vendor(vendor) : first->vendor);
    for (size_t column = 0; column < result->column_count; column++) {
        page_put(out, "<td>");
        while (cell < end && cell->row == first->row && cell->column == column &&
               strcmp(cell->vendor, first->vendor) == 0)
            put_cell(out, cell++);
    }
    page_put(out, "\n");
    return cell;
}

static void put_table(FILE *out, const result_file *result, bool plain)
{
    page_put(out, "<div class=\"card grid\" tabindex=\"0\"><table>\n");
    put_headings(out, result);
    for (const result_cell *cell = result->cells; cell < result->cells + result->cell_count;)
        cell = is_plain(cell) == plain ? put_row(out, result, cell) : cell + 1;
    page_put(out, "</table></div>\n");
}

void page_print_grid(FILE *out, const result_file *result, size_t index)
{
    size_t others = 0, wrong = 0;
    for (const result_cell *cell = result->cells; cell < result->cells + result->cell_count; cell++) {
        others += !is_plain(cell);
        wrong += !is_plain(cell) && !cell->ok;
    }
    page_put(out, "<h2 id=\"matrix-%z\">", index + 1);
    page_put_badge(out, index);
    page_put(out, " What each instruction does <small>%t, %t%t</small></h2>\n", result->host.processor,
             result->host.backend, result->raw ? ", raw" : "");
    page_put(out, "<p class=\"lead\">What was observed, and who decided it. %t\n",
             result->raw ? "Nothing was corrected, so this is the host as it is."
                         : "A corrected cell agrees with Ringside's model by construction.");
    put_legend(out, result);
    put_surprises(out, result);
    if (others < result->cell_count)
        put_table(out, result, true);
    if (others == 0)
        return;
    page_put(out,
             "<details class=\"others\"%t><summary>Under special conditions: %z cells, %z not as "
             "expected</summary>\n",
             wrong > 0 || others == result->cell_count ? " open" : "", others, wrong);
    put_table(out, result, false);
    page_put(out, "</details>\n");
}
