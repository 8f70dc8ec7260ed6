/* Flat images and snippets: bytes at 1 MiB, entered at the first. */
#include "machine/image.h"
#include "machine/machine.h"

#include <inttypes.h>
#include <string.h>

#define MIB       (UINT64_C(1) << 20)
#define MIN_STACK (64 << 10)

static bool parse(rs_image *image, rs_error *error)
{
    (void)image;
    (void)error;
    return true;
}

/* A bare SYSRET or SYSEXIT goes to the end of the snippet. */
static void aim_return(rs_cpu *cpu, x86_op op, uint64_t end)
{
    if (op == X86_OP_SYSRET) {
        cpu->gpr[RS_RCX] = end;
        cpu->gpr[RS_R11] = cpu->rflags;
    } else if (op == X86_OP_SYSEXIT) {
        cpu->gpr[RS_RDX] = end;
        cpu->gpr[RS_RCX] = cpu->gpr[RS_RSP];
    }
}

static bool load(rs_machine *machine, const rs_image *image, const rs_boot *boot, rs_error *error)
{
    uint64_t end = RS_LOAD_ADDRESS + image->size, needed = (end + MIN_STACK + MIB - 1) & ~(MIB - 1);
    if (needed > machine->ram.size)
        return rs_fail(error,
                       "%s (%zu bytes) does not fit in %" PRIu64
                       " MiB of RAM with a stack; use --mem=%" PRIu64 "M or more",
                       image->name, image->size, machine->ram.size / MIB, needed / MIB);
    if (boot->command_line || boot->module_count > 0)
        return rs_fail(error, "%s is a flat image, which takes no command line and no modules", image->name);

    rs_cpu *cpu = &machine->persona.model.cpu;
    uint64_t stack = needed + MIB > RS_DEFAULT_MEMORY ? needed + MIB : RS_DEFAULT_MEMORY;
    firmware_install(&machine->firmware, &machine->ram, boot->mode, boot->cpl, cpu);
    memcpy(ram_at(&machine->ram, RS_LOAD_ADDRESS, image->size, true), image->bytes, image->size);
    cpu->rip = RS_LOAD_ADDRESS;
    cpu->gpr[RS_RSP] = stack < machine->ram.size ? stack : machine->ram.size;

    /* A file of one instruction cannot be relying on zeros after it. */
    x86_insn first;
    bool decoded = x86_decode(image->bytes, image->size, rs_code_bits(cpu), cpu->rip, &first);
    if (image->is_snippet || (decoded && first.length == image->size)) {
        firmware_end_snippet(&machine->firmware, &machine->ram, end);
        aim_return(cpu, decoded ? first.op : X86_OP_OTHER, end);
    }
    return true;
}

const image_loader flat_loader = {.id = RS_LOADER_FLAT, .parse = parse, .load = load};
