/* Flat images and snippets: bytes at 1 MiB, entered at the first. */
#include "machine/image.h"
#include "machine/machine.h"

static bool parse(rs_image *image, rs_error *error)
{
    (void)error;
    image->entry = RS_LOAD_ADDRESS;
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
    rs_cpu *cpu = &machine->persona.model.cpu;
    uint64_t end = RS_LOAD_ADDRESS + image->size;
    if (!image_start_builtin(machine, image, boot, end, error))
        return false;
    image_put(&machine->ram, RS_LOAD_ADDRESS, image->bytes, image->size);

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
