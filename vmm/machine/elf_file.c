/* Reads an ELF file with libelf, for whichever loader then starts it. */
#include "machine/image.h"

#include <gelf.h>
#include <string.h>

bool image_is_elf(const rs_image *image)
{
    return image->size >= SELFMAG && memcmp(image->bytes, ELFMAG, SELFMAG) == 0;
}

static bool damaged(const rs_image *image, rs_error *error)
{
    return rs_fail(error, "%s is a truncated or damaged ELF file; build or copy it again", image->name);
}

/* libelf passes over a table that the file is too short for, which would hide a truncated download. */
static bool has_whole_tables(const rs_image *image, const GElf_Ehdr *header)
{
    size_t program_header = gelf_fsize(image->elf, ELF_T_PHDR, 1, EV_CURRENT);
    size_t section_header = gelf_fsize(image->elf, ELF_T_SHDR, 1, EV_CURRENT);
    return (header->e_phnum == 0 ||
            (header->e_phentsize == program_header &&
             image_holds(image, header->e_phoff, header->e_phnum * program_header))) &&
           (header->e_shnum == 0 || (header->e_shentsize == section_header &&
                                     image_holds(image, header->e_shoff, header->e_shnum * section_header)));
}

static bool check_header(const rs_image *image, const GElf_Ehdr *header, rs_error *error)
{
    if ((header->e_machine != EM_386 && header->e_machine != EM_X86_64) ||
        header->e_ident[EI_DATA] != ELFDATA2LSB)
        return rs_fail(error, "%s is an ELF file for another processor (machine %u); build it for x86",
                       image->name, header->e_machine);
    if (header->e_type == ET_REL)
        return rs_fail(error, "%s is an object file; link it first, as with ld%s -Ttext=0x100000",
                       image->name, header->e_machine == EM_386 ? " -m elf_i386" : "");
    if (header->e_type != ET_EXEC && header->e_type != ET_DYN)
        return rs_fail(error, "%s is %s; name the linked kernel instead", image->name,
                       header->e_type == ET_CORE ? "a core dump" : "an ELF file, but no executable");
    return has_whole_tables(image, header) || damaged(image, error);
}

bool image_read_elf(rs_image *image, rs_error *error)
{
    GElf_Ehdr header;
    if (!image_is_elf(image))
        return rs_fail(error, "%s is not an ELF file; drop --loader to have it chosen by content",
                       image->name);
    elf_version(EV_CURRENT);
    image->elf = elf_memory((char *)image->bytes, image->size);
    if (!gelf_getehdr(image->elf, &header))
        return damaged(image, error);
    if (!check_header(image, &header, error))
        return false;

    image->entry = header.e_entry;
    image->is_64 = header.e_machine == EM_X86_64;
    for (int i = 0; i < header.e_phnum; i++) {
        GElf_Phdr p;
        if (!gelf_getphdr(image->elf, i, &p))
            return damaged(image, error);
        image_segment segment = {.virtual = p.p_vaddr,
                                 .physical = p.p_paddr,
                                 .size = p.p_memsz,
                                 .offset = p.p_offset,
                                 .file_size = p.p_filesz};
        if (p.p_type == PT_LOAD && !image_add_segment(image, segment, error))
            return false;
    }
    return image_read_symbols(image, error);
}

/* What the notes of this segment show the file to be, or NULL. */
static const char *described_by_notes(const rs_image *image, const GElf_Phdr *notes)
{
    enum {
        SEARCHED = 4096
    };
    Elf_Data *data =
        elf_getdata_rawchunk(image->elf, (int64_t)notes->p_offset,
                             notes->p_filesz < SEARCHED ? notes->p_filesz : SEARCHED, ELF_T_NHDR);
    GElf_Nhdr note;
    for (size_t at = 0, name = 0, value = 0; data && (at = gelf_getnote(data, at, &note, &name, &value));) {
        const char *owner = (const char *)data->d_buf + name;
        if (note.n_namesz == sizeof "GNU" && memcmp(owner, "GNU", sizeof "GNU") == 0 &&
            note.n_type == NT_GNU_ABI_TAG)
            return "a Linux program, which needs a kernel under it; link a guest with -nostdlib -static";
        if (note.n_namesz == sizeof "Linux" && memcmp(owner, "Linux", sizeof "Linux") == 0)
            return "a Linux kernel, whose boot protocol vmm lacks; boot it with QEMU";
    }
    return NULL;
}

bool image_check_freestanding(const rs_image *image, rs_error *error)
{
    enum {
        MAX_NOTES = 16
    };
    GElf_Ehdr header;
    GElf_Phdr p;
    const char *what = NULL;
    unsigned notes = 0;
    gelf_getehdr(image->elf, &header);
    for (int i = 0; i < header.e_phnum && gelf_getphdr(image->elf, i, &p); i++) {
        if (p.p_type == PT_INTERP)
            what = "a dynamically linked program, which needs an operating system; link a guest with "
                   "-nostdlib -static";
        else if (p.p_type == PT_NOTE && !what && notes++ < MAX_NOTES)
            what = described_by_notes(image, &p);
    }
    if (!what && header.e_type == ET_DYN)
        what = "a shared library or a position-independent program; link it with -nostdlib -static -no-pie";
    return !what || rs_fail(error, "%s is %s", image->name, what);
}
