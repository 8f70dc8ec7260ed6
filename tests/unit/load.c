/* Choosing a loader, refusing a bad image, and finding symbols: all of it before there is a machine. */
#include "machine/image.h"
#include "support/test.h"

#include <elf.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    _Alignas(8) uint8_t bytes[40 << 10];
    size_t size;
} file;

static file read_guest(const char *name)
{
    char path[4096];
    file f = {0};
    snprintf(path, sizeof path, "%s/%s", GUESTS, name);
    FILE *stream = fopen(path, "re");
    assert_non_null(stream);
    f.size = fread(f.bytes, 1, sizeof f.bytes, stream);
    fclose(stream);
    assert_in_range(f.size, 1, sizeof f.bytes - 1);
    return f;
}

static void assert_refused(const void *bytes, size_t size, rs_loader loader, const char *message)
{
    rs_error error = {"it was accepted"};
    rs_image_close(rs_image_from_bytes("x", bytes, size, loader, &error));
    if (!strstr(error.message, message))
        fail_msg("wanted '%s', got '%s'", message, error.message);
}

static void assert_loader(const void *bytes, size_t size, rs_loader asked, rs_loader expected)
{
    rs_error error;
    rs_image *image = rs_image_from_bytes("x", bytes, size, asked, &error);
    assert_ok(image, error);
    assert_int_equal(image->loader->id, expected);
    rs_image_close(image);
}

TEST(content_chooses_the_loader_unless_it_is_given)
{
    file elf = read_guest("elf64_high.elf"), one = read_guest("multiboot1_64_high.elf"),
         two = read_guest("multiboot2.bin");
    assert_loader(elf.bytes, elf.size, RS_LOADER_AUTO, RS_LOADER_ELF);
    assert_loader(one.bytes, one.size, RS_LOADER_AUTO, RS_LOADER_MULTIBOOT);
    assert_loader(two.bytes, two.size, RS_LOADER_AUTO, RS_LOADER_MULTIBOOT2);
    assert_loader(one.bytes, one.size, RS_LOADER_ELF, RS_LOADER_ELF);
    assert_loader(one.bytes, one.size, RS_LOADER_FLAT, RS_LOADER_FLAT);
    assert_refused(one.bytes, one.size, RS_LOADER_MULTIBOOT2, "has no Multiboot2 header");
    assert_refused(two.bytes, two.size, RS_LOADER_ELF, "is not an ELF file");
    assert_refused(two.bytes, two.size, (rs_loader)99, "no loader");
}

TEST(short_code_is_never_taken_for_anything_else)
{
    static const char *const codes[] = {
        "PXPXPXPX", "hABC\n",           "j\nX",
        "j\nXPX",   "\xcd\x80\xc3\x90", "MZ\x90\x90",
        "AAAP",     "\x1f\x8b\x08",     "\xb8\x02\xb0\xad\x1b\xf4\xf4\xf4\xf4\xf4\xf4\xf4\xf4\xf4"};
    for (size_t i = 0; i < sizeof codes / sizeof *codes; i++)
        assert_loader(codes[i], strlen(codes[i]), RS_LOADER_AUTO, RS_LOADER_FLAT);
    for (unsigned pair = 0; pair <= UINT16_MAX; pair++)
        assert_loader(&pair, 2, RS_LOADER_AUTO, RS_LOADER_FLAT);
}

TEST(text_is_named)
{
    static const char *const sources[] = {
        "sysenter",        "syscall",
        "nop\n",           "\xef\xbb\xbfhlt\r\n",
        "#!/bin/sh\nexit", "; d\xc3\xa9marrage du noyau\nbits 64\n\tsysenter\n"};
    static const char *const hex[] = {"0f34", "0F 34\r\n", "f4\n", "0x0f, 0x34\n", "\\x0f\\x34"};
    for (size_t i = 0; i < sizeof sources / sizeof *sources; i++) {
        assert_refused(sources[i], strlen(sources[i]), RS_LOADER_AUTO, "--asm");
        assert_loader(sources[i], strlen(sources[i]), RS_LOADER_FLAT, RS_LOADER_FLAT);
    }
    for (size_t i = 0; i < sizeof hex / sizeof *hex; i++)
        assert_refused(hex[i], strlen(hex[i]), RS_LOADER_AUTO, "--code");
}

TEST(other_formats_are_named)
{
    static const struct {
        size_t offset;
        const char *magic, *name;
    } formats[] = {{0x202, "HdrS", "bzImage"},
                   {0x8001, "CD001", "CD image"},
                   {510, "\x55\xaa", "boot sector"},
                   {0, "\x28\xb5\x2f\xfd", "zstd"},
                   {0, "\3757zXZ", "xz"}};
    for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
        file f = {.size = sizeof f.bytes};
        memcpy(f.bytes + formats[i].offset, formats[i].magic, strlen(formats[i].magic));
        assert_refused(f.bytes, f.size, RS_LOADER_AUTO, formats[i].name);
    }
}

#define HEADER(field) offsetof(Elf64_Ehdr, field), sizeof((Elf64_Ehdr *)0)->field
#define SEGMENT(index, field)                                                                                \
    sizeof(Elf64_Ehdr) + (index) * sizeof(Elf64_Phdr) + offsetof(Elf64_Phdr, field),                         \
        sizeof((Elf64_Phdr *)0)->field

TEST(a_bad_elf_file_is_refused_with_its_fault)
{
    static const struct {
        size_t offset, size;
        uint64_t value;
        const char *message;
    } changes[] = {
        {HEADER(e_machine), EM_AARCH64, "another processor"},
        {HEADER(e_type), ET_REL, "object file"},
        {HEADER(e_type), ET_CORE, "core dump"},
        {HEADER(e_type), ET_DYN, "position-independent"},
        {HEADER(e_entry), 0x5000, "entry point"},
        {HEADER(e_phnum), 0, "no segment"},
        {HEADER(e_phoff), UINT64_MAX, "damaged"},
        {SEGMENT(1, p_type), PT_INTERP, "dynamically linked"},
        {SEGMENT(1, p_offset), UINT64_MAX, "truncated"},
        {SEGMENT(0, p_memsz), 1, "larger in the file"},
        {SEGMENT(0, p_memsz), 0x2000, "overlap"},
        {SEGMENT(1, p_paddr), 0x100000, "overlap"},
        {SEGMENT(1, p_memsz), UINT64_MAX, "no memory can hold"},
        {SEGMENT(1, p_vaddr), UINT64_C(1) << 50, "outside the address space"},
        {SEGMENT(1, p_paddr), 0x200008, "another offset in the page"},
        {SEGMENT(1, p_vaddr), 0x2000, "tables are mapped there"},
    };
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        file f = read_guest("elf64_high.elf");
        memcpy(f.bytes + changes[i].offset, &changes[i].value, changes[i].size);
        assert_refused(f.bytes, f.size, RS_LOADER_AUTO, changes[i].message);
    }
}

TEST(an_image_cut_short_anywhere_is_refused)
{
    static const struct {
        const char *name;
        size_t recognised_from;
    } images[] = {{"elf64_low.elf", SELFMAG}, {"multiboot2_32.elf", SELFMAG}, {"multiboot1.bin", 12}};
    for (size_t i = 0; i < sizeof images / sizeof *images; i++) {
        file f = read_guest(images[i].name);
        for (size_t size = images[i].recognised_from; size < f.size; size++)
            assert_refused(f.bytes, size, RS_LOADER_AUTO, "truncated");
    }
}

TEST(a_bad_multiboot_header_is_refused_with_its_fault)
{
    static const struct {
        const char *name;
        size_t word;
        uint32_t added;
        bool keeps_checksum;
        const char *message;
    } changes[] = {
        {"multiboot1.bin", 2, 1, false, "wrong checksum"},
        {"multiboot1.bin", 1, 0x80, true, "flags 0x80"},
        {"multiboot1.bin", 1, -0x10000, true, "must give its load and entry addresses"},
        {"multiboot1.bin", 4, 4, false, "load_addr must"},
        {"multiboot1.bin", 6, -0x5000, false, "bss_end_addr must"},
        {"multiboot1.bin", 7, 0x100000, false, "entry point"},
        {"multiboot2.bin", 3, 1, false, "wrong checksum"},
        {"multiboot2.bin", 1, 4, true, "another processor"},
        {"multiboot2.bin", 2, 1 << 30, true, "malformed"},
        {"multiboot2.bin", 4, 40, false, "header tag 41"},
        {"multiboot2.bin", 5, -12, false, "malformed"},
        {"multiboot2.bin", 6, 40, false, "unknown type 46"},
    };
    for (size_t i = 0; i < sizeof changes / sizeof *changes; i++) {
        file f = read_guest(changes[i].name);
        uint32_t words[8];
        memcpy(words, f.bytes, sizeof words);
        words[changes[i].word] += changes[i].added;
        words[strchr(changes[i].name, '1') ? 2 : 3] -= changes[i].keeps_checksum ? changes[i].added : 0;
        memcpy(f.bytes, words, sizeof words);
        assert_refused(f.bytes, f.size, RS_LOADER_AUTO, changes[i].message);
    }

    file elf = read_guest("elf32_low.elf");
    memcpy(elf.bytes + 9000, read_guest("multiboot1.bin").bytes, 12);
    assert_refused(elf.bytes, 9012, RS_LOADER_AUTO, "at offset 9000");
}

static void assert_symbol(const rs_image *image, uint64_t address, const char *name, uint64_t offset)
{
    uint64_t found = 0;
    assert_string_equal(rs_image_symbol(image, address, &found), name);
    assert_int_equal(found, offset);
}

TEST(symbols_cover_their_own_bytes_at_either_address)
{
    const uint64_t start = 0xffffffff80100000;
    file f = read_guest("elf64_high.elf");
    rs_error error;
    uint64_t offset = 0;
    rs_image *image = rs_image_from_bytes("x", f.bytes, f.size, RS_LOADER_AUTO, &error);
    assert_symbol(image, start + 5, "_start", 5);
    assert_symbol(image, start + 7, "add_up", 0);
    assert_symbol(image, RS_LOAD_ADDRESS + 9, "add_up", 2);
    assert_symbol(image, start + 0x2010, "first_zero", 0x10);
    assert_null(rs_image_symbol(image, start + 40, &offset)); /* past the function's size */
    assert_null(rs_image_symbol(image, start - 1, &offset));
    assert_null(rs_image_symbol(image, UINT64_MAX, &offset));
    rs_image_close(image);
}

/* Under the sanitizers, this is what would find a read outside the file. */
TEST(a_scrambled_image_is_accepted_or_refused_in_words)
{
    static const char *const names[] = {"elf64_high_unplaced.elf", "elf32_high.elf", "multiboot2_64_high.elf",
                                        "multiboot1.bin", "multiboot2.bin"};
    uint64_t seed = 1, offset = 0;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const file original = read_guest(names[i]);
        for (unsigned round = 0; round < 5000; round++) {
            file f = original;
            rs_error error = {""};
            for (unsigned n = 0; n < 4; n++) {
                size_t at = next_random(&seed) % 600;
                f.bytes[round % 2 ? at / 2 : f.size - 1 - at] = next_random(&seed);
            }
            rs_image *image = rs_image_from_bytes("x", f.bytes, f.size, RS_LOADER_AUTO, &error);
            const char *symbol = image ? rs_image_symbol(image, image->entry, &offset) : NULL;
            assert_true(image ? !symbol || strlen(symbol) > 0 : strncmp(error.message, "x ", 2) == 0);
            rs_image_close(image);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(content_chooses_the_loader_unless_it_is_given),
        cmocka_unit_test(short_code_is_never_taken_for_anything_else),
        cmocka_unit_test(text_is_named),
        cmocka_unit_test(other_formats_are_named),
        cmocka_unit_test(a_bad_elf_file_is_refused_with_its_fault),
        cmocka_unit_test(an_image_cut_short_anywhere_is_refused),
        cmocka_unit_test(a_bad_multiboot_header_is_refused_with_its_fault),
        cmocka_unit_test(symbols_cover_their_own_bytes_at_either_address),
        cmocka_unit_test(a_scrambled_image_is_accepted_or_refused_in_words),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
