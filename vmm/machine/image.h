/* An image, and what a loader for one kind of image provides. */
#ifndef MACHINE_IMAGE_H
#define MACHINE_IMAGE_H

#include <ringside/ringside.h>

#define IMAGE_MAX_SIZE (UINT64_C(2) << 30)

typedef struct {
    rs_loader id;
    bool wants_irqchip;
    /* Checks the whole image and keeps what `load` needs. */
    bool (*parse)(rs_image *image, rs_error *error);
    /* Copies it into a machine that has just been reset, and sets the state in which it starts. */
    bool (*load)(rs_machine *machine, const rs_image *image, const rs_boot *boot, rs_error *error);
} image_loader;

struct rs_image {
    char *name;
    uint8_t *bytes;
    size_t size;
    bool mapped; /* rather than allocated */
    const image_loader *loader;
    bool is_snippet;
};

extern const image_loader flat_loader;

#endif
