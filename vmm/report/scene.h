/* The scene of a fault: the registers as they were when it arose, and the code around it. */
#ifndef REPORT_SCENE_H
#define REPORT_SCENE_H

#include <jansson.h>
#include <ringside/ringside.h>
#include <stdio.h>

/* The start of a labelled line in a verdict. */
#define VERDICT_LABEL "  %-12s "

#define SCENE_BEFORE 4
#define SCENE_AFTER  2
#define SCENE_STACK  4

typedef struct {
    rs_instruction instruction;
    rs_text place;
    bool is_culprit;
} scene_line;

typedef struct {
    rs_text place; /* of the result's instruction, however the run ended */
    bool known;    /* the rest: only for a fault, a triple fault or a refusal */
    bool shows_tables;
    rs_cpu cpu;
    scene_line code[SCENE_BEFORE + 1 + SCENE_AFTER];
    size_t code_count;
    struct {
        uint64_t value;
        rs_text place;
    } stack[SCENE_STACK]; /* from the top; after a wild call, that is where it came from */
    size_t stack_count;
} scene;

/* Reads the machine, which must be as the run left it. */
void scene_capture(rs_machine *machine, const rs_image *image, const rs_result *result, scene *s);
void scene_print(FILE *out, const scene *s);
/* Adds `symbol` and `at_fault` to a run's result. */
void scene_add_json(json_t *object, const scene *s);

#endif
