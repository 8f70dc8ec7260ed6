/* Tells from its content what a file is: an image for one of the loaders, or plainly something else. */
#include "arch/decode.h"
#include "machine/multiboot.h"

#include <ctype.h>
#include <string.h>

#define MAGIC(text) .magic = (text), .size = sizeof(text) - 1

#define UNPACK    "unpack it and name the kernel in it"
#define NAME_FILE "name the kernel's own file, not a disk that holds it"

/* Each is long enough, or far enough into the file, not to be met in code by chance. */
static const struct signature {
    size_t offset;
    const char *magic;
    size_t size;
    size_t min_size;
    const char *what, *fix;
} signatures[] = {
    {0x202, MAGIC("HdrS"), .what = "a Linux bzImage",
     .fix = "vmm lacks Linux's boot protocol, so boot it with QEMU"},
    {0, MAGIC("\x1f\x8b\x08"), .min_size = 18, .what = "compressed with gzip",
     .fix = "decompress it with gunzip"},
    {0, MAGIC("\3757zXZ\0"), .what = "compressed with xz", .fix = "decompress it with unxz"},
    {0, MAGIC("\x28\xb5\x2f\xfd"), .min_size = 9, .what = "compressed with zstd",
     .fix = "decompress it with unzstd"},
    {4, MAGIC("1AY&SY"), .what = "compressed with bzip2", .fix = "decompress it with bunzip2"},
    {0, MAGIC("\x04\x22\x4d\x18"), .min_size = 11, .what = "compressed with lz4",
     .fix = "decompress it with unlz4"},
    {0, MAGIC("PK\3\4"), .min_size = 30, .what = "a zip archive", .fix = UNPACK},
    {257, MAGIC("ustar"), .min_size = 1024, .what = "a tar archive", .fix = UNPACK},
    {0, MAGIC("!<arch>\n"), .what = "a library of object files", .fix = "link it into a kernel"},
    {0, MAGIC("BC\xc0\xde"), .min_size = 32, .what = "LLVM bitcode", .fix = "compile and link it"},
    {0, MAGIC("\xcf\xfa\xed\xfe"), .min_size = 32, .what = "a Mach-O file", .fix = "link it as ELF"},
    {0x8001, MAGIC("CD001"), .what = "a CD image", .fix = NAME_FILE},
    {0x200, MAGIC("EFI PART"), .what = "a disk image", .fix = NAME_FILE},
    {0, MAGIC("QFI\xfb\0\0\0"), .what = "a QEMU disk image", .fix = NAME_FILE},
    {0, MAGIC("\xff\xfe"), .min_size = 8, .what = "UTF-16 text", .fix = "assemble or compile it first"},
};

static const struct signature portable_executable = {.what = "a PE file, for UEFI or Windows",
                                                     .fix = "link it as ELF"},
                              boot_sector = {.what = "a boot sector or a disk image",
                                             .fix = "there is no BIOS to start it in real mode, so use QEMU"},
                              hex_text = {.what = "hex text, not machine code",
                                          .fix = "pass the text to --code, or convert it with xxd -r -p"},
                              source_text = {
                                  .what = "text, not machine code",
                                  .fix = "assemble or compile it first, or pass assembly source to --asm"};

static bool has_at(const rs_image *image, uint64_t offset, const char *magic, size_t size)
{
    return image_holds(image, offset, size) && memcmp(image->bytes + offset, magic, size) == 0;
}

static const struct signature *find_signature(const rs_image *image)
{
    enum {
        PE_POINTER = 0x3c,
    };
    for (const struct signature *s = signatures; s < signatures + COUNT_OF(signatures); s++)
        if (image->size >= s->min_size && has_at(image, s->offset, s->magic, s->size))
            return s;
    if (has_at(image, 0, "MZ", 2) && has_at(image, image_word(image, PE_POINTER), "PE\0", 4))
        return &portable_executable;
    return NULL;
}

static bool is_boot_sector(const rs_image *image)
{
    enum {
        SECTOR = 512,
    };
    return image->size % SECTOR == 0 && has_at(image, SECTOR - 2, "\x55\xaa", 2);
}

/* Machine code is often valid UTF-8 too, as CD 80 is, so characters outside ASCII have to be few. */
static bool is_printable(const uint8_t *bytes, size_t size)
{
    size_t wide = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned byte = bytes[i], following = byte >= 0xf0 ? 3 : byte >= 0xe0 ? 2 : byte >= 0xc2 ? 1 : 0;
        if (following == 0 && (byte < ' ' || byte > '~') && (byte < '\t' || byte > '\r'))
            return false;
        for (wide += following > 0; following > 0; following--)
            if (++i == size || (bytes[i] & 0xc0) != 0x80)
                return false;
    }
    return wide == 0 || (size >= 32 && wide <= size / 4 && memchr(bytes, '\n', size));
}

static bool is_hex(const uint8_t *bytes, size_t size)
{
    size_t digits = 0, letters = 0;
    for (size_t i = 0; i < size; i++) {
        if (!isxdigit(bytes[i]) && !isspace(bytes[i]) && !strchr("x\\,", bytes[i]))
            return false;
        digits += isdigit(bytes[i]) != 0;
        letters += isalpha(bytes[i]) != 0;
    }
    return digits + letters >= 2 && (digits > 0 || bytes[size - 1] == '\n');
}

/* 0 unless the bytes are whole instructions from first to last. */
static size_t count_instructions(const uint8_t *bytes, size_t size)
{
    size_t count = 0;
    x86_insn insn;
    for (size_t at = 0; at < size; at += insn.length, count++)
        if (!x86_decode(bytes + at, size - at, 64, 0, &insn) || insn.unknown)
            return 0;
    return count;
}

/* Code can be printable: "PX" is a push and a pop. So text must also look like lines, or fail as code. */
static const struct signature *find_text(const rs_image *image)
{
    enum {
        LONGEST_PRINTABLE_CODE = 4096,
    };
    size_t mark = has_at(image, 0, "\xef\xbb\xbf", 3) ? 3 : 0, size = image->size - mark;
    const uint8_t *text = image->bytes + mark;
    if (size < 3 || !is_printable(text, size))
        return NULL;
    size_t instructions = size <= LONGEST_PRINTABLE_CODE && !mark ? count_instructions(text, size) : 0;
    bool has_lines = text[size - 1] == '\n' || (size >= 16 && memchr(text, '\n', size));
    if (is_hex(text, size) && (has_lines || instructions != 1))
        return &hex_text;
    return size > 3 && instructions != 1 && (has_lines || instructions == 0) ? &source_text : NULL;
}

const image_loader *image_identify(const rs_image *image, rs_error *error)
{
    /* An archive shows the header of the kernel in it, so signatures come first. QEMU prefers version 1. */
    bool is_elf = image_is_elf(image);
    const struct signature *other = is_elf ? NULL : find_signature(image);
    const multiboot_version *const versions[] = {&multiboot1, &multiboot2, NULL};
    size_t offset = 0;
    for (size_t i = 0; (!other || other == &portable_executable) && versions[i]; i++)
        if (multiboot_find_header(image, versions[i], &offset))
            return versions[i]->loader;
    for (size_t i = 0; !other && versions[i]; i++)
        if (!multiboot_check_near_miss(image, versions[i], error))
            return NULL;
    if (is_elf)
        return &elf_loader;

    if (!other)
        other = is_boot_sector(image) ? &boot_sector : find_text(image);
    if (!other)
        return &flat_loader;
    rs_fail(error, "%s is %s; %s (--loader=flat runs it as it is)", image->name, other->what, other->fix);
    return NULL;
}
