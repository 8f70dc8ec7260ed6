/* Finds a Multiboot header of either version, and works out from it where the file is loaded. */
#include "machine/multiboot.h"

#include <inttypes.h>
#include <string.h>

/* ld's largest default page size puts the first section 2 MiB into the file. */
#define NEAR_MISS_LIMIT (4 * MIB)

/* Finds the magic number from *offset on, with the whole of a header's first words below `limit`. */
static bool next_magic(const rs_image *image, const multiboot_version *version, size_t limit, size_t *offset)
{
    size_t rest = (version->summed_words - 1) * sizeof(uint32_t);
    limit = limit < image->size ? limit : image->size;
    const uint8_t *found = *offset + rest < limit ? memmem(image->bytes + *offset, limit - rest - *offset,
                                                           &version->header_magic, sizeof(uint32_t))
                                                  : NULL;
    *offset = found ? (size_t)(found - image->bytes) : 0;
    return found;
}

static bool sums_to_zero(const rs_image *image, const multiboot_version *version, size_t offset)
{
    uint32_t sum = 0;
    for (size_t i = 0; i < version->summed_words; i++)
        sum += image_word(image, offset + i * sizeof sum);
    return sum == 0;
}

bool multiboot_find_header(const rs_image *image, const multiboot_version *version, size_t *offset)
{
    for (*offset = 0; next_magic(image, version, version->search_limit, offset); ++*offset)
        if (*offset % version->alignment == 0 && sums_to_zero(image, version, *offset))
            return true;
    return false;
}

bool multiboot_check_near_miss(const rs_image *image, const multiboot_version *version, rs_error *error)
{
    bool is_elf = image_is_elf(image);
    const char *otherwise = is_elf ? "elf" : "flat";
    for (size_t at = 0; next_magic(image, version, is_elf ? NEAR_MISS_LIMIT : version->search_limit, &at);
         at++) {
        if (sums_to_zero(image, version, at))
            return rs_fail(
                error,
                "%s has its %s header at offset %zu, but it must be at a multiple of %zu in the first "
                "%zu bytes; put its section first and link with -n (--loader=%s ignores the header)",
                image->name, version->name, at, version->alignment, version->search_limit, otherwise);
        if (at < version->search_limit && at % version->alignment == 0 &&
            !(image_word(image, at + sizeof(uint32_t)) & version->unused_bits))
            return rs_fail(error,
                           "%s has a %s header with the wrong checksum; its first %u words must add up to 0 "
                           "(--loader=%s ignores the header)",
                           image->name, version->name, version->summed_words, otherwise);
    }
    return true;
}

bool multiboot_need_header(const rs_image *image, const multiboot_version *version, size_t *offset,
                           rs_error *error)
{
    return multiboot_find_header(image, version, offset) ||
           (multiboot_check_near_miss(image, version, error) &&
            rs_fail(error, "%s has no %s header; drop --loader to have it chosen by content", image->name,
                    version->name));
}

static bool add_given_segment(rs_image *image, size_t header_offset, const multiboot_addresses *given,
                              rs_error *error)
{
    const char *fault = NULL;
    if (given->load > given->header || given->header - given->load > header_offset)
        fault = "load_addr must be from the start of the file up to header_addr";
    else if (given->load_end != 0 && given->load_end <= given->load)
        fault = "load_end_addr must be above load_addr, or 0";

    image_segment s = {.virtual = given->load,
                       .physical = given->load,
                       .offset = header_offset - (given->header - given->load)};
    s.file_size = given->load_end ? given->load_end - given->load : image->size - s.offset;
    s.size = given->bss_end ? given->bss_end - given->load : s.file_size;
    if (!fault && given->bss_end != 0 && given->bss_end < given->load + s.file_size)
        fault = "bss_end_addr must not be below the end of what is loaded";
    if (fault)
        return rs_fail(error, "%s has a Multiboot header whose addresses disagree: %s", image->name, fault);

    /* Any ELF segments still tell which addresses the symbols have. */
    const image_segment *linked = image_segment_at(image, given->header, false);
    s.virtual += linked ? linked->virtual - linked->physical : 0;
    image->segment_count = 0;
    return image_add_segment(image, s, error);
}

bool multiboot_lay_out(rs_image *image, size_t header_offset, const multiboot_addresses *addresses,
                       const uint32_t *entry, rs_error *error)
{
    if (!image_is_elf(image) && !(addresses && entry))
        return rs_fail(
            error,
            "%s is not an ELF file, so its Multiboot header must give its load and entry addresses; add "
            "them, or name the ELF file that it was made from",
            image->name);
    if ((image_is_elf(image) && !image_read_elf(image, error)) ||
        (addresses && !add_given_segment(image, header_offset, addresses, error)) ||
        !image_sort_segments(image, false, error))
        return false;

    /* Paging is off, so a virtual entry point is translated, as GRUB and QEMU do. */
    image->entry = entry ? *entry : image->entry;
    const image_segment *first = image_segment_at(image, image->entry, true);
    if (first && !(entry && image_segment_at(image, image->entry, false)))
        image->entry += first->physical - first->virtual;
    return image_check_entry(image, error);
}
