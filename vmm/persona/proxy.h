/*
 * Runs a copy of one ordinary instruction at 64-bit CPL 3, which every host does natively. It gets the
 * guest's registers and a copy of its operand, in an address space of its own where nothing of the guest's is
 * mapped.
 */
#ifndef PERSONA_PROXY_H
#define PERSONA_PROXY_H

#include "arch/ordinary.h"
#include "persona/persona.h"

typedef enum {
    PROXY_DONE,        /* the model has the new registers, but for RIP */
    PROXY_FAULTED,     /* with model.fault; a #PF is an access past the end of the operand */
    PROXY_INTERRUPTED, /* before it ran */
    PROXY_FAILED,
} proxy_outcome;

/* Where the copy of an operand of at most a page goes: aligned as `linear` is, and up against a missing page.
 */
uint8_t *proxy_operand(persona *p, uint64_t linear, size_t size);
/* `operand` is from proxy_operand, or NULL. */
proxy_outcome proxy_run(persona *p, const x86_ordinary *o, const uint8_t *operand);

#endif
