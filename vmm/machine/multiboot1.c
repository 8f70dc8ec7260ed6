/* The header and the information block of the Multiboot Specification, version 0.6.96 (sections 3.1 and 3.3).
 */
#include "machine/multiboot.h"

#include <string.h>

enum {
    WANTS_KNOWN = 0x7, /* aligned modules, memory sizes and a video mode: a kernel always gets all three */
    WANTS_REQUIRED = 0xffff,
    HAS_ADDRESSES = 1 << 16,
};

typedef struct {
    uint32_t magic, flags, checksum;
    multiboot_addresses addresses;
    uint32_t entry;
} header;

enum {
    INFO_MEMORY = 1 << 0,
    INFO_COMMAND_LINE = 1 << 2,
    INFO_MODULES = 1 << 3,
    INFO_SECTIONS = 1 << 5,
    INFO_MEMORY_MAP = 1 << 6,
    INFO_LOADER_NAME = 1 << 9,
    INFO_FRAMEBUFFER = 1 << 12,
};

typedef struct {
    uint32_t flags, lower_kib, upper_kib, boot_device, command_line;
    uint32_t module_count, modules;
    uint32_t section_count, section_size, sections, section_names;
    uint32_t map_length, map;
    uint32_t drives[2], config_table, loader_name, apm_table, vbe[4];
    multiboot_screen screen;
    uint32_t colours;
} information;

_Static_assert(offsetof(information, map) == 48 && offsetof(information, screen) == 88, "section 3.3");

typedef struct {
    uint32_t start, end, string, reserved;
} module_entry;

static bool parse(rs_image *image, rs_error *error)
{
    size_t offset = 0;
    header h;
    if (!multiboot_need_header(image, &multiboot1, &offset, error))
        return false;
    uint32_t flags = image_word(image, offset + offsetof(header, flags));
    if (flags & WANTS_REQUIRED & ~WANTS_KNOWN)
        return rs_fail(error,
                       "%s requires Multiboot flags %#x, which the specification does not define; clear them",
                       image->name, flags & WANTS_REQUIRED & ~WANTS_KNOWN);
    if (!(flags & HAS_ADDRESSES))
        return multiboot_lay_out(image, offset, NULL, NULL, error);
    if (!image_holds(image, offset, sizeof h))
        return rs_fail(error, "%s is truncated in its Multiboot header; build or copy it again", image->name);
    memcpy(&h, image->bytes + offset, sizeof h);
    return multiboot_lay_out(image, offset, &h.addresses, &h.entry, error);
}

/* The table comes first, and the strings that it points to straight after it. */
static void write_modules(multiboot_info *info, information *block)
{
    const rs_boot *boot = info->boot;
    block->module_count = boot->module_count;
    block->modules = multiboot_align(info);
    module_entry entry = {.start = info->first_module};
    for (size_t i = 0; i < boot->module_count; i++)
        multiboot_append(info, &entry, sizeof entry);
    for (size_t i = 0; i < boot->module_count && !info->overflowed; i++) {
        entry.end = entry.start + boot->modules[i].size;
        entry.string = multiboot_append_string(info, boot->modules[i].command_line);
        image_put(info->ram, block->modules + i * sizeof entry, &entry, sizeof entry);
        entry.start = multiboot_next_module(entry.start, boot->modules[i].size);
    }
}

static void write_info(multiboot_info *info)
{
    information block = {
        .flags = INFO_MEMORY | INFO_COMMAND_LINE | INFO_MODULES | INFO_MEMORY_MAP | INFO_LOADER_NAME |
                 INFO_FRAMEBUFFER | (info->sections.count ? INFO_SECTIONS : 0),
        .lower_kib = MULTIBOOT_LOWER_KIB,
        .upper_kib = info->upper_kib,
        .section_count = info->sections.count,
        .section_size = info->sections.entry_size,
        .sections = info->sections.address,
        .section_names = info->sections.names_index,
        .screen = MULTIBOOT_TEXT_SCREEN,
    };
    uint32_t address = multiboot_append(info, &block, sizeof block), region_size = sizeof *info->region;
    block.map = multiboot_align(info);
    for (size_t i = 0; i < info->region_count; i++) {
        multiboot_append(info, &region_size, sizeof region_size);
        multiboot_append(info, &info->region[i], region_size);
    }
    block.map_length = info->next - block.map;
    block.command_line = multiboot_append_command_line(info);
    block.loader_name = multiboot_append_string(info, MULTIBOOT_LOADER_NAME);
    write_modules(info, &block);
    image_put(info->ram, address, &block, sizeof block);
}

static bool load(rs_machine *machine, const rs_image *image, const rs_boot *boot, rs_error *error)
{
    return multiboot_load(&multiboot1, machine, image, boot, error);
}

const image_loader multiboot1_loader = {
    .id = RS_LOADER_MULTIBOOT, .wants_irqchip = true, .parse = parse, .load = load};

const multiboot_version multiboot1 = {
    .loader = &multiboot1_loader,
    .name = "Multiboot",
    .header_magic = 0x1badb002,
    .boot_magic = 0x2badb002,
    .search_limit = 8192,
    .alignment = 4,
    .summed_words = 3,
    .unused_bits = ~(uint32_t)(WANTS_KNOWN | HAS_ADDRESSES),
    .write_info = write_info,
};
