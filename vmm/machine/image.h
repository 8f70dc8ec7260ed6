/* An image, and what a loader for one kind of image provides. */
#ifndef MACHINE_IMAGE_H
#define MACHINE_IMAGE_H

#include "kvm/ram.h"

#define IMAGE_MAX_SIZE     (UINT64_C(2) << 30)
#define IMAGE_MAX_SEGMENTS 1024

#define MIB (UINT64_C(1) << 20)

typedef struct {
    rs_loader id;
    bool wants_irqchip;
    /* Checks the whole image and keeps what `load` needs. */
    bool (*parse)(rs_image *image, rs_error *error);
    /* Copies it into a machine that has just been reset, and sets the state in which it starts. */
    bool (*load)(rs_machine *machine, const rs_image *image, const rs_boot *boot, rs_error *error);
} image_loader;

/* Part of the file, followed in memory by zeros up to `size`. */
typedef struct {
    uint64_t virtual, physical, size;
    uint64_t offset, file_size;
} image_segment;

typedef struct {
    uint64_t address, size;
    const char *name;
    unsigned rank; /* of several at one address, the highest names it */
} image_symbol;

struct rs_image {
    char *name;
    uint8_t *bytes;
    size_t size;
    bool mapped; /* rather than allocated */
    const image_loader *loader;
    bool is_snippet;

    uint64_t entry;
    image_segment *segments;
    size_t segment_count;

    struct Elf *elf; /* NULL for any other kind of file */
    bool is_64;
    image_symbol *symbols; /* by address */
    size_t symbol_count;
};

extern const image_loader flat_loader, elf_loader, multiboot1_loader, multiboot2_loader;

/* `alignment` is a power of two. */
static inline uint64_t align_up(uint64_t value, uint64_t alignment)
{
    return (value + alignment - 1) & ~(alignment - 1);
}

/* Whether the file has this whole range. */
static inline bool image_holds(const rs_image *image, uint64_t offset, uint64_t size)
{
    return offset <= image->size && size <= image->size - offset;
}

/* The 32 bits at this offset, or 0 past the end of the file. */
uint32_t image_word(const rs_image *image, uint64_t offset);

/* identify.c: chooses by content, or says what the file is instead and returns NULL. */
const image_loader *image_identify(const rs_image *image, rs_error *error);

/* elf_file.c */
bool image_is_elf(const rs_image *image);
/* Checks the headers, and fills in the entry, the segments and the symbols as the file gives them. */
bool image_read_elf(rs_image *image, rs_error *error);
/* Refuses an ELF file that needs an operating system or a relocating loader. */
bool image_check_freestanding(const rs_image *image, rs_error *error);

/* symbols.c */
bool image_read_symbols(rs_image *image, rs_error *error);

/* segments.c */
bool image_add_segment(rs_image *image, image_segment segment, rs_error *error);
/* Sorts the segments by one of their addresses, and refuses any that overlap there. */
bool image_sort_segments(rs_image *image, bool by_virtual, rs_error *error);
/* The segment that holds an address of that kind, or NULL. */
const image_segment *image_segment_at(const rs_image *image, uint64_t address, bool is_virtual);
/* Refuses an entry point that is in no segment, by either of its addresses. */
bool image_check_entry(const rs_image *image, rs_error *error);
/* The physical address at which the last segment ends. */
uint64_t image_end(const rs_image *image);
/* Refuses unless there is RAM up to `end`. `with` names what else that covers, such as " with a stack". */
bool image_check_fit(const rs_machine *machine, const rs_image *image, uint64_t end, const char *with,
                     rs_error *error);
/* Writes to a range that is known to be RAM. */
void image_put(ram *ram, uint64_t address, const void *bytes, size_t size);
/* Copies the segments, which must keep clear of the VMM's tables: from page 1 up to `reserved_end`. */
bool image_copy_segments(rs_machine *machine, const rs_image *image, uint64_t reserved_end, rs_error *error);
/* Installs the built-in machine for an image that ends at `end`, with a stack above that. */
bool image_start_builtin(rs_machine *machine, const rs_image *image, const rs_boot *boot, uint64_t end,
                         rs_error *error);

#endif
