/* The frame of the page, and a card for each result. */
#include "report/page.h"

#include "report/figure.h"
#include "report/text.h"

#include <stdarg.h>
#include <string.h>

extern const char page_style[];

void page_put(FILE *out, const char *markup, ...)
{
    va_list arguments;
    va_start(arguments, markup);
    for (const char *c = markup; *c; c++) {
        if (*c != '%' || *++c == '%')
            fputc(*c, out);
        else if (*c == 't')
            text_put_markup(out, va_arg(arguments, const char *));
        else if (*c == 'f')
            fputs(figure_text(va_arg(arguments, double)).text, out);
        else
            fprintf(out, "%zu", va_arg(arguments, size_t));
    }
    va_end(arguments);
}

const char *page_colour(size_t index)
{
    static const char *const classes[] = {"c0", "c1", "c2", "c3", "c4", "c5"};
    return classes[index % (sizeof classes / sizeof *classes)];
}

void page_put_badge(FILE *out, size_t index)
{
    page_put(out, "<a class=\"badge %t\" href=\"#result-%z\">%z</a>", page_colour(index), index + 1,
             index + 1);
}

static void put_fact(FILE *out, const char *label, const char *value, const char *remark)
{
    if (*value)
        page_put(out, "<dt>%t<dd>%t%t\n", label, value, remark);
}

static void put_mitigations(FILE *out, json_t *mitigations)
{
    if (json_object_size(mitigations) == 0)
        return;
    page_put(out, "<details><summary>Mitigations</summary><dl class=\"flaws\">\n");
    for (void *at = json_object_iter(mitigations); at; at = json_object_iter_next(mitigations, at))
        put_fact(out, json_object_iter_key(at), json_string_value(json_object_iter_value(at)), "");
    page_put(out, "</dl></details>\n");
}

static void put_card(FILE *out, const result_file *result, size_t index)
{
    size_t good = 0;
    page_put(out, "<article class=\"card result %t\" id=\"result-%z\"><h3>", page_colour(index), index + 1);
    page_put_badge(out, index);
    page_put(out, " %t</h3>\n", *result->host.processor ? result->host.processor : "Unnamed processor");
    for (size_t i = 0; i < result->cell_count; i++)
        good += result->cells[i].ok;
    for (size_t i = 0; i < result->arm_count; i++)
        good += result->arms[i].ticks_median >= 0;
    if (result->cells)
        page_put(out,
                 "<p><a href=\"#matrix-%z\">Matrix</a>: <b class=\"%t\">%z of %z</b> cells as expected\n",
                 index + 1, good == result->cell_count ? "right" : "wrong", good, result->cell_count);
    else
        page_put(out, "<p><a href=\"#costs\">Benchmark</a>: <b>%z of %z</b> arms timed\n", good,
                 result->arm_count);
    if (result->host.is_emulated)
        page_put(out, "<p class=\"warning\">This processor is emulated in software.\n");
    page_put(out, "<dl>\n");
    put_fact(out, "Back end", result->host.backend,
             result->host.emulates_ring0 ? ", emulating all but 64-bit CPL 3" : "");
    put_fact(out, "Kernel", result->host.kernel, "");
    put_fact(out, "Runs under", result->host.hypervisor, "");
    put_fact(out, "Guest", result->vendor, "");
    put_fact(out, "Corrections", result->raw ? "off (--raw)" : "on", "");
    if (result->working_set > 0)
        page_put(out, "<dt>Working set<dd>%z pages\n", (size_t)result->working_set);
    put_fact(out, "Ringside", result->version, "");
    put_fact(out, "File", basename(result->name), "");
    page_put(out, "</dl>\n");
    put_mitigations(out, result->host.mitigations);
    page_put(out, "</article>\n");
}

void page_print(FILE *out, const result_file *results, size_t count)
{
    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
            "'unsafe-inline'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>Ringside report</title>\n<style>\n%s</style>\n"
            "<header><h1>Ringside report</h1>\n<p>How x86 code enters the kernel and leaves the guest, as "
            "measured under KVM.</header>\n<main>\n<section class=\"results\">\n",
            page_style);
    for (size_t i = 0; i < count; i++)
        put_card(out, &results[i], i);
    page_put(out, "</section>\n");
    page_print_costs(out, results, count);
    for (size_t i = 0; i < count; i++)
        if (results[i].cells)
            page_print_grid(out, &results[i], i);
    page_put(out, "</main>\n<footer>Made by <code>vmm report</code>, Ringside %t.</footer>\n</html>\n",
             rs_version());
}
