/* The symbols of an ELF image, by address. A table that makes no sense is left out: nothing runs on it. */
#include "machine/image.h"

#include <gelf.h>
#include <stdlib.h>

/* A label with no size, as assembly leaves them, covers the rest of its section up to the next symbol. */
static bool describe(Elf *elf, const GElf_Sym *entry, const Elf_Data *names, image_symbol *symbol)
{
    unsigned type = GELF_ST_TYPE(entry->st_info);
    GElf_Shdr section;
    if (type > STT_FUNC || entry->st_name >= names->d_size || entry->st_shndx >= SHN_LORESERVE ||
        !gelf_getshdr(elf_getscn(elf, entry->st_shndx), &section) || !(section.sh_flags & SHF_ALLOC) ||
        entry->st_value - section.sh_addr >= section.sh_size)
        return false;
    *symbol = (image_symbol){
        .address = entry->st_value,
        .size = entry->st_size ? entry->st_size : section.sh_size - (entry->st_value - section.sh_addr),
        .name = (const char *)names->d_buf + entry->st_name,
        .rank = (entry->st_size > 0) << 2 | (type != STT_NOTYPE) << 1 |
                (GELF_ST_BIND(entry->st_info) != STB_LOCAL),
    };
    return *symbol->name;
}

static int compare_symbols(const void *first, const void *second)
{
    const image_symbol *a = first, *b = second;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    return a->rank != b->rank ? (int)(a->rank - b->rank) : (a->name < b->name) - (a->name > b->name);
}

bool image_read_symbols(rs_image *image, rs_error *error)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header = {0};
    while (header.sh_type != SHT_SYMTAB)
        if (!(section = elf_nextscn(image->elf, section)) || !gelf_getshdr(section, &header))
            return true;
    Elf_Data *table = elf_getdata(section, NULL);
    Elf_Data *names = elf_getdata(elf_getscn(image->elf, header.sh_link), NULL);
    if (!table || !names || !names->d_buf || names->d_size == 0 ||
        ((const char *)names->d_buf)[names->d_size - 1] != '\0')
        return true;

    size_t count = table->d_size / gelf_fsize(image->elf, ELF_T_SYM, 1, EV_CURRENT);
    if (!(image->symbols = calloc(count + 1, sizeof *image->symbols)))
        return rs_fail(error, "out of memory");
    GElf_Sym entry;
    for (size_t i = 0; i < count && gelf_getsym(table, (int)i, &entry); i++)
        image->symbol_count += describe(image->elf, &entry, names, &image->symbols[image->symbol_count]);
    qsort(image->symbols, image->symbol_count, sizeof *image->symbols, compare_symbols);
    return true;
}

static const char *find(const rs_image *image, uint64_t address, uint64_t *offset)
{
    size_t low = 0, high = image->symbol_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (image->symbols[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const image_symbol *symbol = low > 0 ? &image->symbols[low - 1] : NULL;
    if (!symbol || address - symbol->address >= symbol->size)
        return NULL;
    *offset = address - symbol->address;
    return symbol->name;
}

/* A high-half kernel runs at its physical addresses until it has turned paging on. */
const char *rs_image_symbol(const rs_image *image, uint64_t address, uint64_t *offset)
{
    *offset = address;
    const char *name = find(image, address, offset);
    const image_segment *segment =
        name || image_segment_at(image, address, true) ? NULL : image_segment_at(image, address, false);
    return segment ? find(image, segment->virtual + (address - segment->physical), offset) : name;
}
