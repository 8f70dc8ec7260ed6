/* Short phrases that several reports share. */
#ifndef REPORT_WORDS_H
#define REPORT_WORDS_H

#include <ringside/ringside.h>

/* "0f 34" */
rs_text words_for_bytes(const uint8_t *bytes, size_t size);
/* "io 2, debug 1", or "none". */
rs_text words_for_exits(const uint64_t exits[RS_EXIT_REASONS]);
uint64_t total_exits(const uint64_t exits[RS_EXIT_REASONS]);
/* "64-bit", "compatibility", "legacy" */
const char *words_for_mode(rs_mode mode);
/* "Intel", "AMD" */
const char *words_for_vendor(rs_vendor vendor);
/* "ran natively", and so on. */
const char *words_for_decider(rs_decider decider);

#endif
