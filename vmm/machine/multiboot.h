/* What the two versions of Multiboot share: finding the header, loading, and the facts that a kernel is told.
 */
#ifndef MACHINE_MULTIBOOT_H
#define MACHINE_MULTIBOOT_H

#include "machine/image.h"

#define MULTIBOOT_LOADER_NAME "Ringside " RINGSIDE_VERSION
#define MULTIBOOT_LOWER_KIB   639

/* The only display is text memory, which nothing shows. Both versions describe it in this way. */
typedef struct __attribute__((packed)) {
    uint64_t address;
    uint32_t pitch, width, height;
    uint8_t bits, type;
    uint16_t reserved;
} multiboot_screen;

#define MULTIBOOT_TEXT_SCREEN                                                                                \
    {                                                                                                        \
        .address = 0xb8000, .pitch = 160, .width = 80, .height = 25, .bits = 16, .type = 2                   \
    }

typedef struct __attribute__((packed)) {
    uint64_t base, length;
    uint32_t type;
} multiboot_region;

/* A kernel that is in RAM, and its information block, which grows from RS_BOOT_INFO_ADDRESS. */
typedef struct {
    ram *ram;
    const rs_image *image;
    const rs_boot *boot;
    uint32_t next;   /* in the block */
    bool overflowed; /* then nothing more is written */

    uint32_t upper_kib;
    multiboot_region region[5];
    size_t region_count;
    uint32_t first_module; /* each of the others is on the next free page */
    struct {
        uint32_t address, count, entry_size, names_index;
    } sections; /* the ELF section headers, if `count` is not 0 */
} multiboot_info;

typedef struct {
    const image_loader *loader;
    const char *name;
    uint32_t header_magic, boot_magic;
    size_t search_limit, alignment;
    unsigned summed_words; /* the checksum is the last of them */
    uint32_t unused_bits;  /* of the second word, in any real header */
    void (*write_info)(multiboot_info *info);
} multiboot_version;

extern const multiboot_version multiboot1, multiboot2;

bool multiboot_find_header(const rs_image *image, const multiboot_version *version, size_t *offset);
/* Refuses a file with what was surely meant as a header, but is misplaced or has the wrong checksum. */
bool multiboot_check_near_miss(const rs_image *image, const multiboot_version *version, rs_error *error);
/* Finds the header or says why not. */
bool multiboot_need_header(const rs_image *image, const multiboot_version *version, size_t *offset,
                           rs_error *error);

/* Where a header says that the file goes, in place of any ELF program headers. */
typedef struct {
    uint32_t header, load, load_end, bss_end;
} multiboot_addresses;

/* Works out the segments and the physical entry point. `addresses` and `entry` are the header's, or NULL. */
bool multiboot_lay_out(rs_image *image, size_t header_offset, const multiboot_addresses *addresses,
                       const uint32_t *entry, rs_error *error);

bool multiboot_load(const multiboot_version *version, rs_machine *machine, const rs_image *image,
                    const rs_boot *boot, rs_error *error);

/* These add to the block, and return where. */
uint32_t multiboot_append(multiboot_info *info, const void *bytes, size_t size);
uint32_t multiboot_append_string(multiboot_info *info, const char *string);
uint32_t multiboot_append_command_line(multiboot_info *info);
/* Pads the block to a multiple of 8, and returns its end. */
uint32_t multiboot_align(multiboot_info *info);

/* Where the module after one of `size` bytes at `address` is. */
static inline uint64_t multiboot_next_module(uint64_t address, uint64_t size)
{
    return align_up(address + size, X86_PAGE_SIZE);
}

#endif
