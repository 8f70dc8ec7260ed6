/* Every loader on any file: recognising it, its symbols, and loading it. */
#include "fuzz.h"

#include "machine/image.h"
#include "machine/machine.h"

#include <string.h>

static void check_symbols(const rs_image *image)
{
    for (size_t i = 0; i <= image->symbol_count; i++) {
        uint64_t address = i < image->symbol_count ? image->symbols[i].address : image->entry, offset = 0;
        const char *name = rs_image_symbol(image, address + i % 2, &offset);
        require(!name || strlen(name) > 0);
    }
}

static void check_load(const rs_image *image, const rs_boot *boot)
{
    rs_error error = {0};
    rs_machine *machine = machine_without_kvm();
    if (!explained(image->loader->load(machine, image, boot, &error), &error))
        return;
    /* Nothing that the loader added may have overwritten the image. */
    for (size_t i = 0; i < image->segment_count; i++) {
        const image_segment *segment = &image->segments[i];
        const uint8_t *loaded = ram_at(&machine->ram, segment->physical, segment->size, false);
        require(loaded);
        require(segment->file_size == 0 ||
                memcmp(loaded, image->bytes + segment->offset, segment->file_size) == 0);
    }
    require(x86_canonical(machine->persona.model.cpu.rip));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const rs_module module = {data, size, "module"};
    const rs_boot boots[] = {
        {0},
        {.cpl = 3, .mode = RS_MODE_LEGACY},
        {.command_line = "quiet", .modules = &module, .module_count = 1},
    };
    for (rs_loader loader = RS_LOADER_AUTO; loader <= RS_LOADER_MULTIBOOT2; loader++) {
        rs_error error = {0};
        rs_image *image = rs_image_from_bytes("image", data, size, loader, &error);
        if (explained(image, &error) && loader != RS_LOADER_AUTO) {
            check_symbols(image);
            check_load(image, &boots[size % COUNT_OF(boots)]);
        }
        rs_image_close(image);
    }
    return 0;
}
