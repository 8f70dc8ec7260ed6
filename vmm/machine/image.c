/* Getting an image's bytes from a file, a pipe or memory, and choosing its loader. */
#include "machine/image.h"

#include <errno.h>
#include <fcntl.h>
#include <libelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define WORTH_MAPPING (256 << 10)

void rs_image_close(rs_image *image)
{
    if (!image)
        return;
    elf_end(image->elf);
    free(image->symbols);
    free(image->segments);
    if (image->mapped)
        munmap(image->bytes, image->size);
    else
        free(image->bytes);
    free(image->name);
    free(image);
}

static rs_image *new_image(const char *name, rs_error *error)
{
    rs_image *image = calloc(1, sizeof *image);
    if (image && (image->name = strdup(name)))
        return image;
    free(image);
    rs_fail(error, "out of memory");
    return NULL;
}

static bool too_large(const rs_image *image, rs_error *error)
{
    return rs_fail(error, "%s is larger than the %d GiB limit for an image", image->name,
                   (int)(IMAGE_MAX_SIZE >> 30));
}

static bool unreadable(const rs_image *image, rs_error *error)
{
    const char *fix = errno == ENOENT   ? "; check the path"
                      : errno == EACCES ? "; check its permissions"
                      : errno == EISDIR ? "; name an image file in it"
                                        : "";
    return rs_fail(error, "cannot read %s: %s%s", image->name, strerror(errno), fix);
}

static bool read_all(rs_image *image, int fd, size_t capacity, rs_error *error)
{
    for (;; capacity *= 2) {
        capacity = capacity > IMAGE_MAX_SIZE ? IMAGE_MAX_SIZE + 1 : capacity;
        uint8_t *grown = realloc(image->bytes, capacity);
        if (!grown)
            return unreadable(image, error);
        image->bytes = grown;
        while (image->size < capacity) {
            ssize_t got = read(fd, image->bytes + image->size, capacity - image->size);
            if (got <= 0)
                return got == 0 || unreadable(image, error);
            image->size += got;
        }
        if (image->size > IMAGE_MAX_SIZE)
            return too_large(image, error);
    }
}

static bool read_file(rs_image *image, int fd, rs_error *error)
{
    struct stat status;
    if (fd < 0 || fstat(fd, &status) != 0)
        return unreadable(image, error);
    size_t size = S_ISREG(status.st_mode) ? status.st_size : 0;
    if (size > IMAGE_MAX_SIZE)
        return too_large(image, error);
    if (size < WORTH_MAPPING)
        return read_all(image, fd, size + X86_PAGE_SIZE, error);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, fd, 0);
    if (bytes == MAP_FAILED)
        return unreadable(image, error);
    image->bytes = bytes;
    image->size = size;
    image->mapped = true;
    return true;
}

static const image_loader *choose_loader(const rs_image *image, rs_loader id, rs_error *error)
{
    static const image_loader *const loaders[] = {&flat_loader, &elf_loader, &multiboot1_loader,
                                                  &multiboot2_loader, NULL};
    if (id == RS_LOADER_AUTO)
        return image_identify(image, error);
    for (size_t i = 0; loaders[i]; i++)
        if (loaders[i]->id == id)
            return loaders[i];
    rs_fail(error, "there is no loader number %d", (int)id);
    return NULL;
}

static rs_image *finish(rs_image *image, bool filled, rs_loader loader, rs_error *error)
{
    if (filled && image->size == 0)
        filled = rs_fail(error, "%s is empty; an image needs at least one instruction", image->name);
    image->loader = filled ? choose_loader(image, loader, error) : NULL;
    if (image->loader && image->loader->parse(image, error))
        return image;
    rs_image_close(image);
    return NULL;
}

rs_image *rs_image_open(const char *path, rs_loader loader, rs_error *error)
{
    bool is_stdin = strcmp(path, "-") == 0;
    rs_image *image = new_image(is_stdin ? "standard input" : path, error);
    if (!image)
        return NULL;
    int fd = is_stdin ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    bool filled = read_file(image, fd, error);
    if (fd >= 0 && !is_stdin)
        close(fd);
    return finish(image, filled, loader, error);
}

rs_image *rs_image_from_bytes(const char *name, const void *bytes, size_t size, rs_loader loader,
                              rs_error *error)
{
    rs_image *image = new_image(name, error);
    if (!image)
        return NULL;
    bool filled = size <= IMAGE_MAX_SIZE ? (image->bytes = malloc(size + 1)) || unreadable(image, error)
                                         : too_large(image, error);
    if (image->bytes && size > 0) {
        memcpy(image->bytes, bytes, size);
        image->size = size;
    }
    return finish(image, filled, loader, error);
}

rs_image *rs_image_from_code(const void *code, size_t size, rs_error *error)
{
    rs_image *image = rs_image_from_bytes("the snippet", code, size, RS_LOADER_FLAT, error);
    if (image)
        image->is_snippet = true;
    return image;
}

uint32_t image_word(const rs_image *image, uint64_t offset)
{
    uint32_t word = 0;
    if (image_holds(image, offset, sizeof word))
        memcpy(&word, image->bytes + offset, sizeof word);
    return word;
}
