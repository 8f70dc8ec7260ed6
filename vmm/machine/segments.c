/* What every loader does with the parts of an image: checks them, finds room, and copies them to RAM. */
#include "machine/image.h"
#include "machine/machine.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define MIN_STACK (64 << 10)

bool image_add_segment(rs_image *image, image_segment segment, rs_error *error)
{
    if (segment.file_size > 0 && !image_holds(image, segment.offset, segment.file_size))
        return rs_fail(error,
                       "%s is truncated: it has %zu bytes, but a segment takes %" PRIu64
                       " from offset %" PRIu64 "; build or copy it again",
                       image->name, image->size, segment.file_size, segment.offset);
    if (segment.file_size > segment.size)
        return rs_fail(error,
                       "%s is damaged: the segment at %#" PRIx64
                       " is larger in the file than in memory; link it again",
                       image->name, segment.virtual);
    if (segment.size == 0)
        return true;
    if (segment.size - 1 > ~segment.virtual || segment.size - 1 > ~segment.physical ||
        segment.size > RS_MAX_MEMORY)
        return rs_fail(error,
                       "%s has a segment of %#" PRIx64 " bytes at %#" PRIx64
                       ", which no memory can hold; check its linker script",
                       image->name, segment.size, segment.virtual);
    if (image->segment_count == IMAGE_MAX_SEGMENTS)
        return rs_fail(error, "%s has more than the limit of %d segments; merge them in its linker script",
                       image->name, IMAGE_MAX_SEGMENTS);
    image_segment *grown = reallocarray(image->segments, image->segment_count + 1, sizeof *grown);
    if (!grown)
        return rs_fail(error, "out of memory");
    image->segments = grown;
    image->segments[image->segment_count++] = segment;
    return true;
}

static uint64_t start_of(const image_segment *segment, bool is_virtual)
{
    return is_virtual ? segment->virtual : segment->physical;
}

static int compare_starts(const void *a, const void *b, void *by_virtual)
{
    uint64_t first = start_of(a, *(bool *)by_virtual), second = start_of(b, *(bool *)by_virtual);
    return (first > second) - (first < second);
}

bool image_sort_segments(rs_image *image, bool by_virtual, rs_error *error)
{
    if (image->segment_count == 0)
        return rs_fail(error, "%s has no segment to load; check that its linker script keeps its sections",
                       image->name);
    qsort_r(image->segments, image->segment_count, sizeof *image->segments, compare_starts, &by_virtual);
    for (size_t i = 1; i < image->segment_count; i++) {
        const image_segment *lower = &image->segments[i - 1];
        uint64_t first = start_of(lower, by_virtual), second = start_of(lower + 1, by_virtual);
        if (second - first < lower->size)
            return rs_fail(error,
                           "%s has segments that overlap: the one at %s address %#" PRIx64 " takes %#" PRIx64
                           " bytes, and the next is at %#" PRIx64 "; check its linker script",
                           image->name, by_virtual ? "virtual" : "physical", first, lower->size, second);
    }
    return true;
}

const image_segment *image_segment_at(const rs_image *image, uint64_t address, bool is_virtual)
{
    for (size_t i = 0; i < image->segment_count; i++)
        if (address - start_of(&image->segments[i], is_virtual) < image->segments[i].size)
            return &image->segments[i];
    return NULL;
}

uint64_t image_end(const rs_image *image)
{
    uint64_t last = 0;
    for (size_t i = 0; i < image->segment_count; i++)
        if (image->segments[i].physical + (image->segments[i].size - 1) > last)
            last = image->segments[i].physical + (image->segments[i].size - 1);
    return last + (last < UINT64_MAX);
}

bool image_check_fit(const rs_machine *machine, const rs_image *image, uint64_t end, const char *with,
                     rs_error *error)
{
    if (end > RS_DEVICE_HOLE)
        return rs_fail(
            error,
            "%s%s reaches physical address %#" PRIx64
            ", but an image must end below %#x; give it lower load addresses (AT in a linker script)",
            image->name, with, end, RS_DEVICE_HOLE);
    return end <= machine->ram.size ||
           rs_fail(error, "%s does not fit in %" PRIu64 " MiB of RAM%s; use --mem=%" PRIu64 "M or more",
                   image->name, machine->ram.size / MIB, with, align_up(end, MIB) / MIB);
}

/* RAM is zero after a reset, so the rest of a segment is left untouched, however large it is. */
bool image_copy_segments(rs_machine *machine, const rs_image *image, uint64_t reserved_end, rs_error *error)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const image_segment *s = &image->segments[i];
        if (s->physical < reserved_end && s->physical + s->size > RS_GDT_ADDRESS)
            return rs_fail(error,
                           "%s has a segment at %#" PRIx64
                           " that overlaps the VMM's tables, from %#x to %#" PRIx64
                           "; link it at 1 MiB or above (-Ttext=0x100000)",
                           image->name, s->physical, RS_GDT_ADDRESS, reserved_end);
        if (s->file_size > 0)
            image_put(&machine->ram, s->physical, image->bytes + s->offset, s->file_size);
    }
    return true;
}

bool image_start_builtin(rs_machine *machine, const rs_image *image, const rs_boot *boot, uint64_t end,
                         rs_error *error)
{
    if (!image_check_fit(machine, image, end > RS_DEVICE_HOLE ? end : end + MIN_STACK, " with a stack",
                         error))
        return false;
    if (boot->command_line || boot->module_count > 0)
        return rs_fail(error, "%s has no Multiboot header, so it takes no command line and no modules",
                       image->name);

    rs_cpu *cpu = &machine->persona.model.cpu;
    uint64_t stack = align_up(end + MIN_STACK, MIB) + MIB;
    stack = stack < RS_DEFAULT_MEMORY ? RS_DEFAULT_MEMORY : stack < RS_DEVICE_HOLE ? stack : RS_DEVICE_HOLE;
    firmware_install(&machine->firmware, &machine->ram, boot->mode, boot->cpl, cpu);
    cpu->rip = image->entry;
    cpu->gpr[RS_RSP] = stack < machine->ram.size ? stack : machine->ram.size;
    return true;
}

void image_put(ram *ram, uint64_t address, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(ram_at(ram, address, size, true), bytes, size);
}

bool image_check_entry(const rs_image *image, rs_error *error)
{
    return image_segment_at(image, image->entry, true) || image_segment_at(image, image->entry, false) ||
           rs_fail(error,
                   "%s has its entry point, %#" PRIx64
                   ", outside all that it loads; check ENTRY in its linker script",
                   image->name, image->entry);
}
