/* Guest memory: the one checked way into it, what has changed in it, and putting it back. */
#ifndef KVM_RAM_H
#define KVM_RAM_H

#include "kvm/vm.h"

/* The annex is memory of the VMM's own, in the device hole. It is outside checkpoints and resets. */
#define RAM_ANNEX      UINT64_C(0xff5a0000)
#define RAM_ANNEX_SIZE (144 * X86_PAGE_SIZE)

#define RAM_MAX_GUARDS 256

typedef struct {
    uint64_t page; /* an address */
    bool readable;
} ram_guard;

typedef struct {
    vm *vm;
    uint64_t size;
    uint8_t *bytes, *saved, *annex;
    size_t mapped;
    unsigned attached; /* one bit for each chunk that KVM has been given */

    /* One bit for each page. */
    uint64_t *changed; /* since the checkpoint */
    uint64_t *kept;    /* `saved` has its contents at the checkpoint; any other page was zero */
    uint64_t *unread;  /* changed since ram_next_unread last gave it */
    uint64_t *log;

    ram_guard guard[RAM_MAX_GUARDS];
    size_t guard_count;
} ram;

/* Whether or not it succeeds, ram_close must follow. Only the first 64 MiB are given to KVM at once. */
bool ram_open(ram *ram, vm *vm, uint64_t size);
void ram_close(ram *ram);
/* Gives KVM the rest, which is slow under shadow paging. It returns whether there was any. */
bool ram_attach_all(ram *ram);

/* NULL unless the whole range is RAM. Asking attaches it and lifts any guard in the way. */
uint8_t *ram_at(ram *ram, uint64_t address, uint64_t size, bool write);

/* Makes the guest exit when it touches these pages, in place of any guards before. */
void ram_set_guards(ram *ram, const ram_guard *guards, size_t count);

/* Learns from KVM what the guest has written. The three below do this for themselves. */
void ram_collect(ram *ram);
/* Gives the next page from *address on that has changed since it was last given. */
bool ram_next_unread(ram *ram, uint64_t *address);

void ram_checkpoint(ram *ram);
void ram_roll_back(ram *ram);
void ram_clear(ram *ram);

/* KVM does not see page tables change from outside the guest. This makes it forget what it derived from them.
 */
void ram_forget_translations(ram *ram);

#endif
