/* The charts of the page: one for each group of arms, with a bar for each result, on one log scale. */
#include "report/page.h"
#include "report/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LOWEST_DECADE (-2)
#define MAX_LABELS    8

typedef struct {
    FILE *out;
    const result_file *results;
    bool has_many;
    bool in_ticks; /* some result has no nanoseconds */
    int low, high; /* powers of ten */
} chart;

static double median_of(const chart *c, const result_arm *arm)
{
    return c->in_ticks ? arm->ticks_median : arm->ns_median;
}

static void choose_scale(chart *c, size_t count)
{
    double least[2] = {INFINITY, INFINITY}, most[2] = {1, 1};
    for (const result_file *result = c->results; result < c->results + count; result++) {
        for (const result_arm *arm = result->arms; arm && arm < result->arms + result->arm_count; arm++) {
            c->in_ticks |= isnan(arm->ns_median) && !isnan(arm->ticks_median);
            for (unsigned in_ticks = 0; in_ticks < 2; in_ticks++) {
                least[in_ticks] = fmin(least[in_ticks], in_ticks ? arm->ticks_median : arm->ns_median);
                most[in_ticks] = fmax(most[in_ticks], in_ticks ? arm->ticks_median : arm->ns_median);
            }
        }
    }
    c->high = (int)floor(log10(most[c->in_ticks])) + 1;
    c->low = (int)fmax(LOWEST_DECADE, fmin(floor(log10(least[c->in_ticks] / 2)), c->high - 1));
}

static double percent_along(const chart *c, double value)
{
    return fmax(100 * (log10(value) - c->low) / (c->high - c->low), 0);
}

/* Divides `value` down to the unit that it returns. */
static const char *unit_for(const chart *c, double *value)
{
    static const char *const units[][4] = {{"ns", "µs", "ms", "s"},
                                           {"ticks", "k ticks", "M ticks", "G ticks"}};
    unsigned unit = 0;
    for (; *value >= 999.5 && unit < 3; unit++)
        *value /= 1000;
    return units[c->in_ticks][unit];
}

static void put_axis(const chart *c)
{
    page_put(c->out, "<div class=\"arm axis\"><div></div><div class=\"line\"><div class=\"track\">");
    for (int decade = c->low; decade <= c->high; decade += 1 + (c->high - c->low - 1) / MAX_LABELS) {
        double value = pow(10, decade), place = percent_along(c, value);
        const char *unit = unit_for(c, &value);
        fprintf(c->out, "<span style=\"left:%.2f%%\">%g %s</span>", place, value, unit);
    }
    page_put(c->out, "</div></div></div>\n");
}

static void put_time(const chart *c, const result_arm *arm)
{
    double median = median_of(c, arm), place = percent_along(c, median),
           exits = round(arm->exits * 100) / 100;
    const char *unit = unit_for(c, &median), *mark = arm->is_hardware ? "" : "*";
    page_put(c->out,
             "<div class=\"track\" title=\"median %f ticks, minimum %f\"><div class=\"bar%t\" "
             "style=\"width:%f%%\">"
             "</div></div><div class=\"figures\"><b>%t%f %t</b><span class=\"ratio\"",
             arm->ticks_median, arm->ticks_min, arm->is_hardware ? "" : " soft", place, mark, median, unit);
    if (isnan(arm->ratio))
        page_put(c->out, ">");
    else
        page_put(c->out, " title=\"against %t\">%t%f×", arm->ratio_to, arm->is_hardware_ratio ? "" : "*",
                 arm->ratio);
    page_put(c->out, "</span><span class=\"how\">%t", *arm->execution ? arm->execution : arm->decided_by);
    if (exits > 0)
        fprintf(c->out, ", %g exit%s", exits, exits == 1 ? "" : "s");
    page_put(c->out, "</span></div>");
}

/* `places` holds the index of a result and of its arm, for each bar. */
static const result_arm *arm_at(const chart *c, const json_t *places, size_t bar, size_t *index)
{
    *index = json_integer_value(json_array_get(places, 2 * bar));
    return &c->results[*index].arms[json_integer_value(json_array_get(places, 2 * bar + 1))];
}

static void put_arm(const chart *c, const json_t *places)
{
    size_t index = 0;
    const result_arm *arm = arm_at(c, places, 0, &index);
    page_put(c->out, "<div class=\"arm\"><div class=\"name\"><code>%t</code><small>%t</small></div><div>\n",
             arm->name, arm->summary);
    for (size_t bar = 0; bar < json_array_size(places) / 2; bar++) {
        arm = arm_at(c, places, bar, &index);
        page_put(c->out, "<div class=\"line %t\">", page_colour(index));
        if (c->has_many)
            page_put_badge(c->out, index);
        if (isnan(arm->ticks_median))
            page_put(c->out, "<div class=\"untimed\"><b>%t</b> %t</div>",
                     *arm->outcome ? arm->outcome : "not timed", arm->reason);
        else
            put_time(c, arm);
        page_put(c->out, "</div>\n");
    }
    page_put(c->out, "</div></div>\n");
}

static void put_group(const chart *c, const char *name, json_t *arms)
{
    const char *title = NULL, *reference = "";
    for (void *at = json_object_iter(arms); at; at = json_object_iter_next(arms, at)) {
        size_t index = 0;
        const result_arm *arm = arm_at(c, json_object_iter_value(at), 0, &index);
        title = title ? title : json_string_value(json_object_get(c->results[index].group_titles, name));
        reference = *reference ? reference : arm->ratio_to;
    }
    page_put(c->out, "<article class=\"card chart%t\" style=\"--decades:%z\"><h3>%t",
             c->has_many ? " many" : "", (size_t)(c->high - c->low), title ? title : name);
    page_put(c->out, *reference ? " <small>ratios are to <code>%t</code></small></h3>\n" : "</h3>\n",
             reference);
    put_axis(c);
    for (void *at = json_object_iter(arms); at; at = json_object_iter_next(arms, at))
        put_arm(c, json_object_iter_value(at));
    page_put(c->out, "</article>\n");
}

static json_t *member(json_t *object, const char *key, json_t *(*make)(void))
{
    if (!json_object_get(object, key))
        json_object_set_new(object, key, make());
    return must(json_object_get(object, key));
}

void page_print_costs(FILE *out, const result_file *results, size_t count)
{
    chart c = {.out = out, .results = results};
    json_t *groups =
        must(json_object()); /* group, then arm, then places; each in order of first appearance */
    for (size_t index = 0; index < count; index++) {
        c.has_many |= results[index].arm_count > 0 && json_object_size(groups) > 0;
        for (size_t i = 0; i < results[index].arm_count; i++) {
            const result_arm *arm = &results[index].arms[i];
            json_t *places = member(member(groups, arm->group, json_object), arm->name, json_array);
            json_array_append_new(places, json_integer((json_int_t)index));
            json_array_append_new(places, json_integer((json_int_t)i));
        }
    }
    choose_scale(&c, count);
    if (json_object_size(groups) > 0)
        page_put(
            out,
            "<h2 id=\"costs\">What it costs</h2>\n<p class=\"lead\">The median time of one iteration, less "
            "the loop around it, on a log scale. Ticks are the TSC's, not core cycles. Ratios are of "
            "minima.\n"
            "<ul class=\"legend\"><li><i class=\"key\"></i>the hardware's time<li><i class=\"key soft\"></i>"
            "<span>* not the hardware's: KVM emulated it, the VMM guided or corrected it, or the processor "
            "is "
            "software. A ratio with such a time in it is marked too.</span></ul>\n");
    for (void *at = json_object_iter(groups); at; at = json_object_iter_next(groups, at))
        put_group(&c, json_object_iter_key(at), json_object_iter_value(at));
    json_decref(groups);
}
