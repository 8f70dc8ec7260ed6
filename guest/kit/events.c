/* Running code at another CPL, and deciding what becomes of each event. */
#include "entry.h"

static guest_handler handlers[GUEST_RETURNED];
static unsigned code_cpl; /* of the code that was launched */
static bool launched, catching;
static guest_event *caught; /* where the run in progress wants its event, until it has one */

static uint64_t stack_selector(void)
{
    return code_cpl == 3 ? RS_SEL_USER_SS : RS_SEL_KERNEL_SS;
}

static void launch(guest_place place, guest_code code)
{
    if (launched)
        guest_fail(__FILE__, __LINE__, "guest_run and guest_enter cannot be nested");
    launched = true;
    code_cpl = place & 3;
    kit_launch(code, place, stack_selector());
    code_cpl = 0;
    launched = false;
}

guest_event guest_run(guest_place place, guest_code code)
{
    guest_event event;
    caught = &event;
    catching = true;
    launch(place, code);
    catching = false;
    caught = NULL;
    return event;
}

void guest_enter(guest_place place, guest_code code)
{
    launch(place, code);
    exit(0);
}

void guest_handle(unsigned entry, guest_handler handler)
{
    assert(entry < GUEST_RETURNED);
    handlers[entry] = handler;
}

void guest_set_gate_dpl(uint8_t vector, unsigned dpl)
{
    assert(dpl <= 3);
    kit_idt[vector].attributes = (kit_idt[vector].attributes & ~X86_SEG_DPL) | dpl << 5;
}

static void complete(guest_event *event)
{
    if (event->entry == X86_PF) {
        __asm__ volatile("mov %%cr2, %0" : "=r"(event->cr2));
    } else if (event->entry == X86_UD && event->rip == (uintptr_t)kit_return) {
        event->entry = GUEST_RETURNED;
    } else if (event->entry >= X86_VECTORS) {
        if (event->entry == GUEST_CSTAR)
            event->cs = code_cpl == 3 ? GUEST_USER32 : GUEST_KERNEL32;
        else
            event->cs = code_cpl == 3 ? GUEST_USER : GUEST_KERNEL;
        event->ss = stack_selector();
    }
}

static _Noreturn void end_run(const guest_event *event)
{
    if (caught)
        *caught = *event;
    caught = NULL;
    /* An uncorrected host may have left SYSCALL's handler at CPL 3. */
    if (event->cpl != 0)
        kit_return();
    kit_leave();
}

void kit_dispatch(guest_event *event)
{
    complete(event);
    if (event->entry != GUEST_RETURNED && handlers[event->entry]) {
        handlers[event->entry](event);
        return;
    }
    if (catching || event->entry == GUEST_RETURNED)
        end_run(event);
    if (event->entry < X86_EXCEPTIONS)
        kit_give_up(event);
    /* To vmm, reaching a built-in entry handler is a success, which this is not. */
    printf("no handler for ");
    guest_print_event(event);
    putchar('\n');
    exit(1);
}
