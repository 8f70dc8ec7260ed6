/* Starts a Multiboot kernel of either version: its modules, the facts that it is told, and the machine's
 * state. */
#include "machine/multiboot.h"

#include "kvm/irqchip.h"
#include "machine/machine.h"

#include <gelf.h>
#include <string.h>

#define INFO_END  (RS_BOOT_INFO_ADDRESS + RS_BOOT_INFO_SIZE)
#define LOWER_END (MULTIBOOT_LOWER_KIB << 10)
#define FOUR_GIB  (UINT64_C(4) << 30)

uint32_t multiboot_append(multiboot_info *info, const void *bytes, size_t size)
{
    uint32_t address = info->next;
    info->overflowed |= size > INFO_END - address;
    if (!info->overflowed) {
        image_put(info->ram, address, bytes, size);
        info->next += size;
    }
    return address;
}

uint32_t multiboot_append_string(multiboot_info *info, const char *string)
{
    return multiboot_append(info, string ? string : "", string ? strlen(string) + 1 : 1);
}

/* Kernels take the first word for their own name, so a space in it must not split it. */
uint32_t multiboot_append_command_line(multiboot_info *info)
{
    uint32_t address = info->next;
    const char *arguments = info->boot->command_line;
    for (const char *c = info->image->name; *c; c++)
        multiboot_append(info, *c == ' ' || *c == '\t' ? "_" : c, 1);
    if (arguments && *arguments)
        multiboot_append(info, " ", 1);
    multiboot_append_string(info, arguments);
    return address;
}

uint32_t multiboot_align(multiboot_info *info)
{
    info->next = align_up(info->next, 8);
    return info->next;
}

static void add_region(multiboot_info *info, uint64_t start, uint64_t end, bool available)
{
    if (end > start)
        info->region[info->region_count++] = (multiboot_region){start, end - start, available ? 1 : 2};
}

/* The map of a PC. As on one, the kernel is left to keep clear of what it has been handed. */
static void describe_memory(multiboot_info *info)
{
    uint64_t size = info->ram->size, upper_end = size < RS_DEVICE_HOLE ? size : RS_DEVICE_HOLE;
    info->upper_kib = (upper_end - MIB) >> 10;
    add_region(info, 0, LOWER_END, true);
    add_region(info, LOWER_END, MIB, false);
    add_region(info, MIB, upper_end, true);
    add_region(info, RS_DEVICE_HOLE, FOUR_GIB, false);
    add_region(info, FOUR_GIB, size, true);
}

/* The words of the BIOS data area that kernels read: COM1's port, and where low memory ends. */
static void write_bios_data(ram *ram)
{
    static const struct {
        uint16_t address, value;
    } words[] = {{0x400, RS_PORT_SERIAL}, {0x40e, LOWER_END >> 4}, {0x413, MULTIBOOT_LOWER_KIB}};
    for (size_t i = 0; i < COUNT_OF(words); i++)
        image_put(ram, words[i].address, &words[i].value, sizeof words[i].value);
}

/*
 * Puts the section headers at `address`, followed by the symbol and string tables, which no segment holds.
 * They are an extra, so a kernel that leaves no room for them is simply not told of them.
 */
static void copy_sections(multiboot_info *info, uint64_t address)
{
    const rs_image *image = info->image;
    uint64_t limit = MIB + ((uint64_t)info->upper_kib << 10);
    GElf_Ehdr header;
    GElf_Shdr section;
    if (!gelf_getehdr(image->elf, &header) || header.e_shnum == 0)
        return;
    size_t size = (size_t)header.e_shnum * header.e_shentsize;
    uint64_t free = align_up(address + size, 8);
    if (free > limit || size > RS_BOOT_INFO_SIZE / 2)
        return;
    image_put(info->ram, address, image->bytes + header.e_shoff, size);
    for (size_t i = 0; i < header.e_shnum && gelf_getshdr(elf_getscn(image->elf, i), &section); i++) {
        if ((section.sh_type != SHT_SYMTAB && section.sh_type != SHT_STRTAB) ||
            (section.sh_flags & SHF_ALLOC))
            continue;
        if (!image_holds(image, section.sh_offset, section.sh_size) || free + section.sh_size > limit)
            return;
        size_t field = header.e_ident[EI_CLASS] == ELFCLASS64 ? offsetof(Elf64_Shdr, sh_addr)
                                                              : offsetof(Elf32_Shdr, sh_addr);
        image_put(info->ram, free, image->bytes + section.sh_offset, section.sh_size);
        image_put(info->ram, address + i * header.e_shentsize + field, &free, sizeof(uint32_t));
        free = align_up(free + section.sh_size, 8);
    }
    info->sections = (typeof(info->sections)){address, header.e_shnum, header.e_shentsize, header.e_shstrndx};
}

/*
 * The built-in GDT and IDT stay, so that an early exception is reported. All else is as firmware leaves it: a
 * kernel that forgets EFER.SCE or CR4.OSFXSR must fail here as it would on a PC.
 */
static void set_state(rs_machine *machine, const rs_image *image, uint32_t magic)
{
    rs_cpu *cpu = &machine->persona.model.cpu;
    firmware_install(&machine->firmware, &machine->ram, RS_MODE_LEGACY, 0, cpu);
    for (unsigned i = 0; i < RS_SEGMENT_COUNT; i++)
        if (i != RS_CS)
            cpu->segment[i] = cpu->segment[RS_SS];
    cpu->cr0 = X86_CR0_PE | X86_CR0_ET;
    cpu->cr4 = cpu->efer = 0;
    cpu->msr = (rs_entry_msrs){0};
    cpu->rip = image->entry;
    cpu->gpr[RS_RAX] = magic;
    cpu->gpr[RS_RBX] = RS_BOOT_INFO_ADDRESS;
    cpu->gpr[RS_RSP] = RS_KERNEL_STACK;
    write_bios_data(&machine->ram);
    if (machine->vm.irqchip) {
        irqchip_program_as_bios(&machine->vm);
        machine->has_run = true; /* the pristine snapshot no longer describes it */
    }
}

bool multiboot_load(const multiboot_version *version, rs_machine *machine, const rs_image *image,
                    const rs_boot *boot, rs_error *error)
{
    if (boot->cpl != 0 || boot->mode == RS_MODE_COMPAT)
        return rs_fail(error,
                       "%s is a %s kernel, which starts at CPL 0 in legacy mode; drop --cpl and --mode",
                       image->name, version->name);
    uint64_t end = image_end(image);
    if (!image_check_fit(machine, image, end, "", error))
        return false;
    end = align_up(end < MIB ? MIB : end, X86_PAGE_SIZE);
    multiboot_info info = {.ram = &machine->ram,
                           .image = image,
                           .boot = boot,
                           .next = RS_BOOT_INFO_ADDRESS,
                           .first_module = end};
    for (size_t i = 0; i < boot->module_count; i++)
        end = multiboot_next_module(end, boot->modules[i].size);
    if (!image_check_fit(machine, image, end, " with its modules", error))
        return false;

    set_state(machine, image, version->boot_magic);
    if (!image_copy_segments(machine, image, RS_KERNEL_STACK, error))
        return false;
    for (uint64_t i = 0, at = info.first_module; i < boot->module_count; i++) {
        image_put(info.ram, at, boot->modules[i].bytes, boot->modules[i].size);
        at = multiboot_next_module(at, boot->modules[i].size);
    }
    describe_memory(&info);
    copy_sections(&info, end);
    version->write_info(&info);
    return !info.overflowed ||
           rs_fail(error,
                   "the command line and the list of modules take more than the %d KiB that %s can be told; "
                   "put the rest in a module",
                   RS_BOOT_INFO_SIZE >> 10, image->name);
}
