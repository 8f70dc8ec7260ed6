/* What the kit's assembly and its C share. */
#ifndef KIT_ENTRY_H
#define KIT_ENTRY_H

#define STACK_SIZE 0x20000

/* Offsets in a guest_event. */
#define EVENT_REGISTERS 16
#define EVENT_ENTRY     136
#define EVENT_SIZE      192

#ifndef __ASSEMBLER__
#include <ringside/guest.h>

_Static_assert(offsetof(guest_event, r15) == EVENT_REGISTERS && offsetof(guest_event, entry) == EVENT_ENTRY &&
                   sizeof(guest_event) == EVENT_SIZE,
               "start.S builds a guest_event on the stack");

/* start.S */
typedef struct {
    uint16_t offset_low, selector;
    uint8_t ist, attributes;
    uint8_t offset_high[10];
} kit_gate;

extern kit_gate kit_idt[X86_VECTORS];

/* Starts `code` with these selectors, and comes back when kit_leave is called. */
void kit_launch(guest_code code, uint64_t cs, uint64_t ss);
_Noreturn void kit_leave(void);
/* A UD2, which is the way back to CPL 0 that works on every host, corrected or not. `code` returns to it. */
_Noreturn void kit_return(void);
/* Gives an exception to vmm's built-in handler, just as it arrived. */
_Noreturn void kit_give_up(guest_event *event);

/* events.c: every entry leads here. */
void kit_dispatch(guest_event *event);
#endif

#endif
