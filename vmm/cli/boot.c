/* The kernel's command line and modules. */
#include "cli/boot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool set_command_line(void *settings, const char *value, rs_error *error)
{
    (void)error;
    ((rs_boot *)settings)->command_line = value;
    return true;
}

/* The file is the first word of `line`, or else as many words as it takes to name one. */
static char *module_path(const char *line)
{
    struct stat status;
    size_t first = strcspn(line, " ");
    for (size_t length = first;; length += 1 + strcspn(line + length + 1, " ")) {
        char *path = must(strndup(line, length));
        if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
            return path;
        free(path);
        if (!line[length])
            return must(strndup(line, first));
    }
}

static bool map_module(const char *path, rs_module *module, rs_error *error)
{
    struct stat status = {0};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return rs_fail(error, "%s: %s; give a file, and after a space any arguments", path, strerror(errno));
    bool is_file = fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
    void *bytes =
        is_file && status.st_size > 0 ? mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0) : "";
    bool mapped =
        (is_file && bytes != MAP_FAILED) ||
        rs_fail(error, "%s: %s", path, is_file ? strerror(errno) : "a module must be a regular file");
    close(fd);
    if (mapped)
        *module = (rs_module){.bytes = bytes, .size = status.st_size};
    return mapped;
}

/* As with QEMU, the kernel is given the whole text, with the file's name. */
static bool add_module(void *settings, const char *value, rs_error *error)
{
    rs_boot *boot = settings;
    rs_module module = {0};
    value += strspn(value, " ");
    char *path = module_path(value);
    bool mapped = map_module(path, &module, error);
    free(path);
    if (!mapped)
        return false;
    module.command_line = must(strdup(value));
    rs_module *modules = must(reallocarray((void *)boot->modules, boot->module_count + 1, sizeof module));
    modules[boot->module_count++] = module;
    boot->modules = modules;
    return true;
}

/* Two commas stand for one. */
static bool add_modules(void *settings, const char *value, rs_error *error)
{
    char *one = must(malloc(strlen(value) + 1));
    bool added = true;
    do {
        size_t length = 0;
        for (; *value && (*value != ',' || value[1] == ','); value += *value == ',' ? 2 : 1)
            one[length++] = *value;
        one[length] = '\0';
        added = add_module(settings, one, error);
    } while (added && *value++);
    free(one);
    return added;
}

const cli_option boot_options[] = {
    {"append", "TEXT", "a Multiboot kernel's command line", set_command_line},
    {"module", "'FILE ARGS'", "a Multiboot module; may be repeated", add_module},
    {"initrd", "LIST", "several modules with commas between them, as QEMU takes them", add_modules},
    {0},
};

void boot_release(rs_boot *boot)
{
    for (size_t i = 0; i < boot->module_count; i++) {
        if (boot->modules[i].size > 0)
            munmap((void *)boot->modules[i].bytes, boot->modules[i].size);
        free((void *)boot->modules[i].command_line);
    }
    free((void *)boot->modules);
}

static const struct habit {
    const char *word;
    const char *value;  /* if it is dropped with this value, and only then */
    char *becomes;      /* NULL drops it */
    const char *advice; /* when it cannot be taken */
} habits[] = {
    {.word = "-kernel"},
    {.word = "-append", .becomes = "--append"},
    {.word = "-initrd", .becomes = "--initrd"},
    {.word = "-m", .becomes = "--mem"},
    {.word = "-nographic"},
    {.word = "-no-reboot"},
    {.word = "-nodefaults"},
    {.word = "-enable-kvm"},
    {.word = "-accel", .value = "kvm", .advice = "guests always run on KVM"},
    {.word = "-display", .value = "none", .advice = "there is no display"},
    {.word = "-serial", .value = "stdio", .advice = "the serial port is always standard input and output"},
    {.word = "-debugcon", .value = "stdio", .advice = "port 0xe9 always goes to standard output"},
    {.word = "-smp", .value = "1", .advice = "there is one processor"},
    {.word = "-cpu", .advice = "use --vendor=intel, amd or host"},
    {.word = "-device", .advice = "the devices are fixed, and a write to port 0xf4 ends the run"},
    {.word = "-s", .advice = "use --gdb=1234"},
    {.word = "-S", .advice = "use --gdb=1234"},
    {.word = "-gdb", .advice = "use --gdb=PORT"},
    {.word = "-d", .advice = "use --trace or --step"},
    {0},
};

bool boot_translate_qemu(int *argc, char **argv, rs_error *error)
{
    int kept = 1;
    bool past_options = false;
    for (int at = 1; at < *argc; at++) {
        const struct habit *habit = habits;
        while (habit->word && strcmp(habit->word, argv[at]) != 0)
            habit++;
        past_options |= strcmp(argv[at], "--") == 0;
        if (!habit->word || past_options || strcmp(argv[kept - 1], "--append") == 0)
            argv[kept++] = argv[at];
        else if (habit->value && at + 1 < *argc && strcmp(habit->value, argv[at + 1]) == 0)
            at++;
        else if (habit->advice)
            return rs_fail(error, "%s is an option of QEMU's; %s", habit->word, habit->advice);
        else if (habit->becomes)
            argv[kept++] = habit->becomes;
    }
    argv[ *argc = kept] = NULL;
    return true;
}
