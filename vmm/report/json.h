/* The parts that every JSON result shares. docs/formats.md describes them. */
#ifndef REPORT_JSON_H
#define REPORT_JSON_H

#include <jansson.h>
#include <ringside/ringside.h>
#include <stdio.h>

/* Raised when a reader of an earlier version could misread a result. Every earlier version must stay
 * readable. */
#define RESULT_FORMAT_VERSION 1

/* A new top-level object, with `format_version`, `kind`, `version` and `host`. */
json_t *json_document(const char *kind, const rs_host *host);
/* Prints a document and releases it. */
void json_print(FILE *out, json_t *document);

json_t *json_hex(uint64_t value);
/* Any bytes as a string: exact if they are UTF-8, and otherwise as text_visible spells them. */
json_t *json_bytes(const char *bytes, size_t size);
/* The same for a string. NULL gives null. */
json_t *json_text(const char *string);

json_t *json_exits(const uint64_t exits[RS_EXIT_REASONS]);
json_t *json_instruction(const rs_instruction *instruction);
json_t *json_faults(const rs_fault_chain *faults);
json_t *json_registers(const rs_cpu *cpu);
json_t *json_frame(const rs_frame *frame);
/* Adds the fields of one run's result to an object. */
void json_add_result(json_t *object, const rs_result *result);

#endif
