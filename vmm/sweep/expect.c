/* Reads the expectations file, and finds an image in it. */
#include "sweep/expect.h"

#include "report/text.h"
#include "sweep/lines.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#define BLANKS " \t"

/* Splits a line into words as a shell would, in place. */
typedef struct {
    char *at;
    bool has_wildcard; /* outside quotes, in the last word */
    bool unclosed;
} splitter;

/* Within $'...', text_put_shell writes only octal escapes. */
static char unescape(char **in)
{
    static const char letters[] = "ntr", meanings[] = "\n\t\r";
    const char *letter = strchr(letters, **in);
    if (**in < '0' || **in > '7') {
        char c = *(*in)++;
        return letter ? meanings[letter - letters] : c;
    }
    unsigned value = 0;
    for (int digits = 0; digits < 3 && **in >= '0' && **in <= '7'; digits++)
        value = value * 8 + (*(*in)++ - '0');
    return (char)value;
}

static char *copy_quoted(splitter *s, char *out)
{
    bool has_escapes = *s->at == '$';
    s->at += has_escapes;
    char quote = *s->at++;
    while (*s->at && *s->at != quote) {
        char c = *s->at++;
        if (c == '\\' && *s->at && (has_escapes || (quote == '"' && strchr("\"\\", *s->at))))
            c = unescape(&s->at);
        *out++ = c;
    }
    s->unclosed |= !*s->at;
    s->at += *s->at != '\0';
    return out;
}

/* #UD is an outcome. */
static bool starts_comment(const char *text)
{
    char word[32];
    snprintf(word, sizeof word, "%.*s", (int)strcspn(text, BLANKS ",;"), text);
    return *text == '#' && !expect_is_outcome(word);
}

static char *next_word(splitter *s)
{
    s->at += strspn(s->at, BLANKS);
    char *word = s->at, *out = word;
    if (!*word || starts_comment(word))
        return NULL;
    s->has_wildcard = false;
    while (!strchr(BLANKS, *s->at)) {
        if (*s->at == '\'' || *s->at == '"' || strncmp(s->at, "$'", 2) == 0) {
            out = copy_quoted(s, out);
        } else {
            s->has_wildcard |= strchr("*?[", *s->at) != NULL;
            s->at += s->at[0] == '\\' && s->at[1];
            *out++ = *s->at++;
        }
    }
    s->at += *s->at != '\0';
    *out = '\0';
    return word;
}

static const char *without_dot(const char *path)
{
    while (strncmp(path, "./", 2) == 0)
        path += 2;
    return path;
}

/* The length of the "intel=" or "amd=" that the text starts with, or 0. Blanks may surround the sign. */
static size_t vendor_label(const char *text, size_t *side)
{
    for (size_t i = 0; i < SWEEP_VENDORS; i++) {
        const char *name = rs_vendor_name(RS_VENDOR_INTEL + i);
        size_t length = strlen(name);
        if (strncasecmp(text, name, length) != 0)
            continue;
        length += strspn(text + length, " ");
        if (text[length] == '=' || text[length] == ':') {
            *side = i;
            return length + 1;
        }
    }
    return 0;
}

static bool set_outcome(expectation *row, size_t side, const char *start, const char *end, rs_error *error)
{
    start += strspn(start, " ");
    while (end > start && strchr(" ,;", end[-1]))
        end--;
    if (row->outcome[side])
        return rs_fail(error, "%s has two outcomes; write one for both vendors, or intel=... amd=...",
                       rs_vendor_name(RS_VENDOR_INTEL + side));
    row->outcome[side] = must(strndup(start, end > start ? end - start : 0));
    return expect_is_outcome(row->outcome[side]) || rs_fail(error,
                                                            "'%.100s' is not an outcome; write a status, or "
                                                            "the like of #UD, exit 3, halted or timeout, and "
                                                            "put quotes round a name that has spaces",
                                                            row->outcome[side]);
}

/* What comes before the first label, if anything, is for both vendors. */
static bool parse_outcomes(expectation *row, const char *text, rs_error *error)
{
    size_t side = 0, next_side = 0;
    do {
        size_t label = vendor_label(text, &side);
        const char *start = text + label;
        for (text = start; *text && !vendor_label(text, &next_side);)
            text++;
        if (!set_outcome(row, label ? side : 0, start, text, error) ||
            (!label && !set_outcome(row, 1, start, text, error)))
            return false;
    } while (*text);
    return true;
}

static bool parse_line(expectation *row, char *line, rs_error *error)
{
    splitter s = {line, false, false};
    char *rest = must(calloc(strlen(line) + 2, 1)), *end = rest;
    row->name = must(strdup(without_dot(next_word(&s))));
    row->is_pattern = s.has_wildcard;
    for (const char *word; (word = next_word(&s));)
        end = stpcpy(stpcpy(end, word), " ");
    bool parsed = s.unclosed    ? rs_fail(error, "a quote is not closed")
                  : end == rest ? rs_fail(error, "no outcome follows the name; write IMAGE intel=... amd=...")
                                : parse_outcomes(row, rest, error);
    free(rest);
    return parsed;
}

static int compare_rows(const void *left, const void *right)
{
    const expectation *a = left, *b = right;
    int order = a->is_pattern || b->is_pattern ? a->is_pattern - b->is_pattern : strcmp(a->name, b->name);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcasecmp(a, b) == 0 : a == b;
}

static void free_row(expectation *row)
{
    free(row->name);
    free(row->outcome[0]);
    free(row->outcome[1]);
}

/* Lines for one image are joined, so that the records of two sweeps can be put end to end. */
static size_t merge_row(expectation *into, expectation *row)
{
    size_t conflict = 0;
    for (size_t side = 0; side < SWEEP_VENDORS; side++) {
        if (!into->outcome[side]) {
            into->outcome[side] = row->outcome[side];
            row->outcome[side] = NULL;
        } else if (row->outcome[side] && !same_text(into->outcome[side], row->outcome[side])) {
            conflict = row->line;
        }
    }
    free_row(row);
    return conflict;
}

static bool index_rows(expectations *all, const char *path, rs_error *error)
{
    size_t kept = 0;
    bool consistent = true;
    if (all->count == 0)
        return true;
    qsort(all->rows, all->count, sizeof *all->rows, compare_rows);
    for (expectation *row = all->rows; row < all->rows + all->count; row++) {
        if (kept > 0 && !row->is_pattern && strcmp(all->rows[kept - 1].name, row->name) == 0) {
            size_t conflict = merge_row(&all->rows[kept - 1], row);
            if (conflict)
                consistent = rs_fail(error, "%s:%zu: this contradicts line %zu; keep one of them", path,
                                     conflict, all->rows[kept - 1].line);
        } else {
            all->plain_count += !row->is_pattern;
            all->rows[kept++] = *row;
        }
    }
    all->count = kept;
    return consistent;
}

bool expect_read(expectations *all, const char *path, rs_error *error)
{
    line_file file;
    size_t capacity = 0;
    bool good = lines_read(&file, path, error) &&
                (!file.has_nul || rs_fail(error, "%s holds a NUL byte; save it as UTF-8 text", file.name));
    for (char *line; good && (line = lines_next(&file));) {
        rs_error cause;
        if (!*line || *line == '#')
            continue;
        if (all->count == capacity) {
            capacity = 2 * capacity + 1;
            all->rows = must(reallocarray(all->rows, capacity, sizeof *all->rows));
        }
        expectation *row = &all->rows[all->count++];
        *row = (expectation){.line = file.number};
        good = parse_line(row, line, &cause) ||
               rs_fail(error, "%s:%zu: %s", file.name, file.number, cause.message);
    }
    free(file.bytes);
    return good && index_rows(all, file.name, error);
}

void expect_close(expectations *all)
{
    for (size_t i = 0; i < all->count; i++)
        free_row(&all->rows[i]);
    free(all->rows);
    *all = (expectations){0};
}

static int compare_name(const void *name, const void *row)
{
    return strcmp(name, ((const expectation *)row)->name);
}

static const char *drop_folder(const char *path)
{
    const char *slash = strchr(path, '/');
    return slash ? slash + 1 : NULL;
}

expectation *expect_find(const expectations *all, const char *image)
{
    for (const char *tail = image; tail && all->plain_count > 0; tail = drop_folder(tail)) {
        expectation *row = bsearch(tail, all->rows, all->plain_count, sizeof *all->rows, compare_name);
        if (row)
            return row;
    }
    for (size_t i = all->plain_count; i < all->count; i++)
        for (const char *tail = image; tail; tail = drop_folder(tail))
            if (fnmatch(all->rows[i].name, tail, 0) == 0)
                return &all->rows[i];
    return NULL;
}

void expect_put_name(FILE *out, const char *image)
{
    text_put_shell(out, without_dot(image));
}
