/* The header and the information block of the Multiboot2 Specification, version 2.0 (sections 3.1 and 3.6).
 */
#include "machine/multiboot.h"

#include <string.h>

enum {
    HEADER_ARCHITECTURE = 4,
    HEADER_LENGTH = 8,
    HEADER_TAGS = 16,
    TAG_HEAD = 8,
    TAG_OPTIONAL = 1 << 16,
};

/* The others up to the last ask for what a kernel always gets, or matter only under UEFI. */
enum {
    HEADER_END = 0,
    HEADER_REQUEST = 1,
    HEADER_ADDRESSES = 2,
    HEADER_ENTRY = 3,
    HEADER_LAST = 10,
};

enum {
    INFO_END = 0,
    INFO_COMMAND_LINE = 1,
    INFO_LOADER_NAME = 2,
    INFO_MODULE = 3,
    INFO_MEMORY = 4,
    INFO_MEMORY_MAP = 6,
    INFO_FRAMEBUFFER = 8,
    INFO_SECTIONS = 9,
    INFO_LOAD_BASE = 21,
    INFO_LAST = 21,
};

typedef struct {
    size_t offset;
    bool has_addresses, has_entry;
    multiboot_addresses addresses;
    uint32_t entry;
} header;

static bool malformed(const rs_image *image, size_t offset, rs_error *error)
{
    return rs_fail(
        error,
        "%s has a truncated or malformed Multiboot2 header at offset %zu; each tag starts at a multiple "
        "of 8 and gives its size, and an end tag comes last",
        image->name, offset);
}

/* A request for a tag that the specification defines is met by leaving it out, if there is nothing to say. */
static bool check_requests(const rs_image *image, size_t at, size_t size, rs_error *error)
{
    for (size_t i = TAG_HEAD; i + sizeof(uint32_t) <= size; i += sizeof(uint32_t))
        if (image_word(image, at + i) > INFO_LAST)
            return rs_fail(error,
                           "%s requires Multiboot2 information of the unknown type %u; make that optional",
                           image->name, image_word(image, at + i));
    return true;
}

static bool read_tag(const rs_image *image, size_t at, size_t size, header *h, rs_error *error)
{
    uint32_t head = image_word(image, at);
    uint16_t type = head;
    if (type == HEADER_ADDRESSES) {
        if (size < TAG_HEAD + sizeof h->addresses)
            return malformed(image, at, error);
        memcpy(&h->addresses, image->bytes + at + TAG_HEAD, sizeof h->addresses);
        if (h->addresses.load == UINT32_MAX) /* from the start of the file */
            h->addresses.load = h->addresses.header - h->offset;
        h->has_addresses = true;
    } else if (type == HEADER_ENTRY) {
        if (size < TAG_HEAD + sizeof h->entry)
            return malformed(image, at, error);
        h->entry = image_word(image, at + TAG_HEAD);
        h->has_entry = true;
    } else if (type == HEADER_REQUEST && !(head & TAG_OPTIONAL)) {
        return check_requests(image, at, size, error);
    } else if (type > HEADER_LAST && !(head & TAG_OPTIONAL)) {
        return rs_fail(error, "%s requires the unknown Multiboot2 header tag %u; make it optional",
                       image->name, type);
    }
    return true;
}

static bool parse(rs_image *image, rs_error *error)
{
    header h = {0};
    if (!multiboot_need_header(image, &multiboot2, &h.offset, error))
        return false;
    if (image_word(image, h.offset + HEADER_ARCHITECTURE) != 0)
        return rs_fail(error, "%s has a Multiboot2 header for another processor; its architecture must be 0",
                       image->name);
    size_t end = h.offset + image_word(image, h.offset + HEADER_LENGTH);
    if (end > image->size)
        return malformed(image, h.offset, error);
    for (size_t at = h.offset + HEADER_TAGS; at < end && (uint16_t)image_word(image, at) != HEADER_END;) {
        size_t size = image_word(image, at + sizeof(uint32_t));
        if (size < TAG_HEAD || size > end - at)
            return malformed(image, at, error);
        if (!read_tag(image, at, size, &h, error))
            return false;
        at += align_up(size, multiboot2.alignment);
    }
    return multiboot_lay_out(image, h.offset, h.has_addresses ? &h.addresses : NULL,
                             h.has_entry ? &h.entry : NULL, error);
}

/* Starts a tag with the fixed part of its contents. */
static uint32_t open_tag(multiboot_info *info, uint32_t type, const void *bytes, size_t size)
{
    uint32_t address = multiboot_append(info, (uint32_t[]){type, 0}, TAG_HEAD);
    multiboot_append(info, bytes, size);
    return address;
}

static void close_tag(multiboot_info *info, uint32_t address)
{
    if (!info->overflowed)
        image_put(info->ram, address + sizeof(uint32_t), &(uint32_t){info->next - address}, sizeof(uint32_t));
    multiboot_align(info);
}

static void add_tag(multiboot_info *info, uint32_t type, const void *bytes, size_t size)
{
    close_tag(info, open_tag(info, type, bytes, size));
}

static void add_modules(multiboot_info *info)
{
    uint32_t start = info->first_module;
    for (size_t i = 0; i < info->boot->module_count; i++) {
        const rs_module *module = &info->boot->modules[i];
        const uint32_t range[] = {start, start + module->size};
        uint32_t tag = open_tag(info, INFO_MODULE, range, sizeof range);
        multiboot_append_string(info, module->command_line);
        close_tag(info, tag);
        start = multiboot_next_module(start, module->size);
    }
}

static void add_memory(multiboot_info *info)
{
    const uint32_t sizes[] = {MULTIBOOT_LOWER_KIB, info->upper_kib};
    const uint32_t entry_size_and_version[] = {align_up(sizeof *info->region, 8), 0};
    add_tag(info, INFO_MEMORY, sizes, sizeof sizes);
    uint32_t tag = open_tag(info, INFO_MEMORY_MAP, entry_size_and_version, sizeof entry_size_and_version);
    for (size_t i = 0; i < info->region_count; i++) {
        multiboot_append(info, &info->region[i], sizeof *info->region);
        multiboot_align(info);
    }
    close_tag(info, tag);
}

/* The three counts are 32 bits wide, as in GRUB and the specification's header file, though its table
 * says 16. */
static void add_sections(multiboot_info *info)
{
    const uint32_t counts[] = {info->sections.count, info->sections.entry_size, info->sections.names_index};
    size_t size = (size_t)info->sections.count * info->sections.entry_size;
    uint32_t tag = open_tag(info, INFO_SECTIONS, counts, sizeof counts);
    multiboot_append(info, ram_at(info->ram, info->sections.address, size, false), size);
    close_tag(info, tag);
}

static void write_info(multiboot_info *info)
{
    static const multiboot_screen screen = MULTIBOOT_TEXT_SCREEN;
    uint32_t block = multiboot_append(info, (uint32_t[]){0, 0}, TAG_HEAD);
    uint32_t tag = open_tag(info, INFO_COMMAND_LINE, NULL, 0), base = info->image->segments[0].physical;
    multiboot_append_command_line(info);
    close_tag(info, tag);
    add_tag(info, INFO_LOADER_NAME, MULTIBOOT_LOADER_NAME, sizeof MULTIBOOT_LOADER_NAME);
    add_modules(info);
    add_memory(info);
    add_tag(info, INFO_FRAMEBUFFER, &screen, sizeof screen);
    if (info->sections.count > 0)
        add_sections(info);
    add_tag(info, INFO_LOAD_BASE, &base, sizeof base);
    add_tag(info, INFO_END, NULL, 0);
    image_put(info->ram, block, &(uint32_t){info->next - block}, sizeof(uint32_t));
}

static bool load(rs_machine *machine, const rs_image *image, const rs_boot *boot, rs_error *error)
{
    return multiboot_load(&multiboot2, machine, image, boot, error);
}

const image_loader multiboot2_loader = {
    .id = RS_LOADER_MULTIBOOT2, .wants_irqchip = true, .parse = parse, .load = load};

const multiboot_version multiboot2 = {
    .loader = &multiboot2_loader,
    .name = "Multiboot2",
    .header_magic = 0xe85250d6,
    .boot_magic = 0x36d76289,
    .search_limit = 32768,
    .alignment = 8,
    .summed_words = 4,
    .unused_bits = UINT32_MAX,
    .write_info = write_info,
};
