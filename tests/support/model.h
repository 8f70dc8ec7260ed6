/* The pure model on the built-in machine's tables, with no KVM behind it. */
#ifndef SUPPORT_MODEL_H
#define SUPPORT_MODEL_H

#include "arch/model.h"
#include "support/test.h"

#define MODEL_STACK 0x180000

/* Runs an instruction and asserts what model_describe says of it. */
#define assert_gives(m, hex, expected)                                                                       \
    assert_string_equal(model_describe(m, (x86_outcome[]){model_run(m, hex)}, hex).text, expected)

/* A fresh processor at RS_LOAD_ADDRESS. There is one RAM, so the processor before it must not be used again.
 */
x86 model_for(rs_vendor vendor, rs_mode mode, unsigned cpl);

/* Physical memory. */
void model_put(uint64_t address, uint64_t value, size_t size);
uint64_t model_get(uint64_t address, size_t size);

/* Puts an instruction, in hex, at RIP and carries it out. */
x86_outcome model_run(x86 *m, const char *hex);

/*
 * What came of it in a word: the chain of faults ("#GP(0x40a)", "#UD #NP(0x33)"), or else the built-in
 * handler that was reached ("lstar", "vector 0x80"), "next" for the instruction after, or the address.
 */
rs_text model_outcome(rs_vendor vendor, rs_mode mode, unsigned cpl, const char *hex);
rs_text model_describe(const x86 *m, const x86_outcome *outcome, const char *hex);

#endif
