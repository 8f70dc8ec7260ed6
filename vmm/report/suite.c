/* Writes TAP version 13, and JUnit XML as Ant, Jenkins and GitLab read it. */
#include "report/suite.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool spool_failed(rs_error *error)
{
    return rs_fail(error, "cannot keep the JUnit results in a file in %s: %s", P_tmpdir, strerror(errno));
}

bool suite_open(suite *s, FILE *out, output_format format, const char *name, rs_error *error)
{
    *s = (suite){.out = out, .format = format, .name = name};
    return format != FORMAT_JUNIT || (s->spool = tmpfile()) || spool_failed(error);
}

void suite_close(suite *s)
{
    if (s->spool)
        fclose(s->spool);
    s->spool = NULL;
}

void suite_begin(suite *s, size_t planned)
{
    if (s->format == FORMAT_TAP)
        fprintf(s->out, "TAP version 13\n1..%zu%s\n", planned, planned > 0 ? "" : " # SKIP nothing to run");
}

static void put_tap_comment(FILE *out, const char *text)
{
    while (text && *text) {
        size_t length = strcspn(text, "\n");
        char *line = text_visible(text, length, false);
        fprintf(out, "# %s\n", line);
        free(line);
        text += length + (text[length] != '\0');
    }
}

/* A bare # in a description starts a directive, and "# TODO" in a file's name would excuse its failure. */
static void put_tap(FILE *out, size_t number, const suite_test *test)
{
    char *name = text_visible(test->name, strlen(test->name), false);
    fprintf(out, "%s %zu - ", test->verdict == SUITE_PASSED ? "ok" : "not ok", number);
    for (const char *c = name; *c; c++) {
        if (*c == '#' || *c == '\\')
            fputc('\\', out);
        fputc(*c, out);
    }
    fputc('\n', out);
    free(name);
    if (test->verdict != SUITE_PASSED) {
        fputs("# ", out);
        text_put(out, test->message);
        fputc('\n', out);
    }
    put_tap_comment(out, test->detail);
}

static void put_junit(FILE *out, const char *group, const suite_test *test)
{
    static const char *const elements[] = {
        [SUITE_PASSED] = "system-out", [SUITE_FAILED] = "failure", [SUITE_ERROR] = "error"};
    fprintf(out, "    <testcase classname=\"%s\" name=\"", group);
    text_put_markup(out, test->name);
    fprintf(out, "\" time=\"%.6f\"", test->seconds);
    if (test->verdict == SUITE_PASSED && !test->detail) {
        fputs("/>\n", out);
        return;
    }
    fprintf(out, ">\n      <%s", elements[test->verdict]);
    if (test->verdict != SUITE_PASSED) {
        fputs(" message=\"", out);
        text_put_markup(out, test->message);
        fputc('"', out);
    }
    fputc('>', out);
    text_put_markup(out, test->detail ? test->detail : "");
    fprintf(out, "</%s>\n    </testcase>\n", elements[test->verdict]);
}

void suite_add(suite *s, const suite_test *test)
{
    s->count[test->verdict]++;
    s->total++;
    s->seconds += test->seconds;
    if (s->format == FORMAT_TAP)
        put_tap(s->out, s->total, test);
    else
        put_junit(s->spool, s->name, test);
}

static void put_totals(const suite *s, const char *opening)
{
    fprintf(s->out, "%s name=\"%s\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" time=\"%.6f\">\n", opening,
            s->name, s->total, s->count[SUITE_FAILED], s->count[SUITE_ERROR], s->seconds);
}

bool suite_end(suite *s, const char *abandoned, rs_error *error)
{
    if (s->format == FORMAT_TAP) {
        if (abandoned)
            fprintf(s->out, "Bail out! %s\n", abandoned);
        return true;
    }
    if (abandoned)
        suite_add(s, &(suite_test){.name = "(the rest)", .verdict = SUITE_ERROR, .message = abandoned});
    if (fflush(s->spool) != 0 || ferror(s->spool) || fseek(s->spool, 0, SEEK_SET) != 0)
        return spool_failed(error);

    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n", s->out);
    put_totals(s, "<testsuites");
    put_totals(s, "  <testsuite");
    char block[BUFSIZ];
    for (size_t size; (size = fread(block, 1, sizeof block, s->spool)) > 0;)
        fwrite(block, 1, size, s->out);
    if (ferror(s->spool))
        return spool_failed(error);
    fputs("  </testsuite>\n</testsuites>\n", s->out);
    return true;
}
