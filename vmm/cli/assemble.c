/* Runs as and ld on files that exist only in memory, so that nothing can be left behind. */
#include "cli/assemble.h"

#include "report/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_CODE_SIZE (64 << 20)
#define MAX_MEMORY    (1 << 30)
#define TEXT_OF(x)    #x
#define VALUE_OF(x)   TEXT_OF(x)

enum {
    SOURCE,
    OBJECT,
    CODE,
    MESSAGES,
    FILES
};

typedef struct {
    int fd;
    char path[32];
} memory_file;

/* What the manuals and NASM write and `as` rejects. LOCK where it is invalid is a thing to test. */
static const char macros[] = ".macro sysret; .byte 0x0f, 0x07; .endm\n"
                             ".macro sysexit; .byte 0x0f, 0x35; .endm\n"
                             ".macro iret; .byte 0xcf; .endm\n"
                             ".macro icebp; .byte 0xf1; .endm\n"
                             ".macro lock rest:vararg; .byte 0xf0; \\rest; .endm\n"
                             ".macro o64 rest:vararg; .byte 0x48; \\rest; .endm\n"
                             ".macro db values:vararg; .byte \\values; .endm\n"
                             ".macro dw values:vararg; .word \\values; .endm\n"
                             ".macro dd values:vararg; .long \\values; .endm\n"
                             ".macro dq values:vararg; .quad \\values; .endm\n";

/* NASM's `dword [rax]` means [rax + 4] to as, with no warning. Returns the length of such a size, or 0. */
static size_t size_without_ptr(const char *word)
{
    static const char *const sizes[] = {"byte", "word", "dword", "fword", "qword", "tbyte", "oword"};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t length = strlen(sizes[i]);
        if (strncasecmp(word, sizes[i], length) != 0)
            continue;
        const char *next = word + length + strspn(word + length, " \t");
        if (*next == '[' || (*next && strncasecmp(next + 1, "s:", 2) == 0))
            return length;
    }
    return 0;
}

/* The number of digits in a constant that is written like 80h, or 0. */
static size_t digits_before_h(const char *word)
{
    size_t digits = isdigit((unsigned char)*word) ? strspn(word, "0123456789abcdefABCDEF") : 0;
    return tolower((unsigned char)word[digits]) == 'h' ? digits : 0;
}

/* The length of the string, character constant or comment that starts here, or 0. */
static size_t literal_length(const char *text)
{
    if (*text == '#')
        return strcspn(text, "\n");
    if (*text == '\'' && text[1])
        return text[2] == '\'' ? 3 : 2;
    if (*text != '"')
        return 0;
    size_t length = 1;
    while (text[length] && text[length] != '"')
        length += text[length] == '\\' && text[length + 1] ? 2 : 1;
    return length + (text[length] == '"');
}

/* Whether a %register or a $constant starts here. After a jump, $-2 is Intel's way to say two bytes back. */
static bool marks_att(const char *c, const char *last_word)
{
    if (*c == '$' && c[1] == '-')
        return tolower((unsigned char)*last_word) != 'j' && strncasecmp(last_word, "loop", 4) != 0;
    return (*c == '%' && isalpha((unsigned char)c[1])) || (*c == '$' && isalnum((unsigned char)c[1]));
}

/* Returns the text as `as` needs it, and whether it is AT&T syntax. */
static char *tidy(const char *text, bool *is_att)
{
    char *copy = NULL;
    size_t size = 0;
    FILE *out = must(open_memstream(&copy, &size));
    if (strncmp(text, "\xef\xbb\xbf", 3) == 0)
        text += 3;
    for (const char *c = text, *last_word = text; *c;) {
        bool starts_word = c == text || !(isalnum((unsigned char)c[-1]) || c[-1] == '_');
        size_t literal = literal_length(c), bare_size = starts_word ? size_without_ptr(c) : 0;
        size_t digits = starts_word ? digits_before_h(c) : 0;
        if (digits > 0) {
            fprintf(out, "0x%.*s", (int)digits, c);
            c += digits + 1;
        } else if (literal > 0 || bare_size > 0) {
            fprintf(out, "%.*s%s", (int)(literal + bare_size), c, bare_size > 0 ? " ptr " : "");
            c += literal + bare_size;
        } else if (strncmp(c, "\\n", 2) == 0 || strncmp(c, "\r\n", 2) == 0) {
            fputc('\n', out);
            c += 2;
        } else {
            *is_att |= starts_word && marks_att(c, last_word);
            last_word = starts_word && isalpha((unsigned char)*c) ? c : last_word;
            fputc(*c++, out);
        }
    }
    fclose(out);
    return must(copy);
}

/* Keeps the first complaint, without the name of the file that it is about. */
static bool fail_with_message(const char *program, int messages, rs_error *error)
{
    static const char *const leads[] = {"Warning: ", "Error: ", "Fatal error: ", "): "};
    char text[2048] = "";
    if (pread(messages, text, sizeof text - 1, 0) <= 0)
        return rs_fail(error, "%s failed and did not say why", program);
    const char *message = NULL;
    for (size_t i = 0; !message && i < sizeof leads / sizeof *leads; i++)
        if ((message = strstr(text, leads[i])))
            message += strlen(leads[i]);
    message = message ? message : text;
    return rs_fail(error, "%s says: %.*s", program, (int)strcspn(message, "\n"), message);
}

static bool run_program(char *const *argv, const memory_file *files, rs_error *error)
{
    static char *const environment[] = {"LC_ALL=C", NULL};
    int messages = files[MESSAGES].fd, status = 0;
    pid_t child = 0;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, messages, STDERR_FILENO);
    posix_spawn_file_actions_adddup2(&actions, messages, STDOUT_FILENO);
    signal(SIGCHLD, SIG_DFL); /* were it ignored, the status would be lost */
    int failure = posix_spawnp(&child, argv[0], &actions, NULL, argv, environment);
    posix_spawn_file_actions_destroy(&actions);
    if (failure)
        return rs_fail(error, "cannot run %s: %s%s", argv[0], strerror(failure),
                       failure == ENOENT ? "; install binutils, or give the bytes with --code" : "");
    prlimit(child, RLIMIT_FSIZE, &(struct rlimit){MAX_CODE_SIZE, MAX_CODE_SIZE}, NULL);
    prlimit(child, RLIMIT_AS, &(struct rlimit){MAX_MEMORY, MAX_MEMORY}, NULL);
    if (waitpid(child, &status, 0) < 0)
        return rs_fail(error, "cannot wait for %s: %s", argv[0], strerror(errno));
    if (lseek(files[OBJECT].fd, 0, SEEK_END) >= MAX_CODE_SIZE ||
        lseek(files[CODE].fd, 0, SEEK_END) >= MAX_CODE_SIZE)
        return rs_fail(error, "the code is larger than the %d MiB limit; build an image",
                       MAX_CODE_SIZE >> 20);
    return status == 0 || fail_with_message(argv[0], messages, error);
}

static bool build(const char *text, rs_mode mode, bool is_att, memory_file *files, rs_error *error)
{
    char *as[] = {
        "as", "--64", "--fatal-warnings", "-mx86-used-note=no", "-o", files[OBJECT].path, files[SOURCE].path,
        NULL};
    char *ld[] = {"ld",
                  "--omagic",
                  "--oformat=binary",
                  ("-Ttext=" VALUE_OF(RS_LOAD_ADDRESS)),
                  ("--entry=" VALUE_OF(RS_LOAD_ADDRESS)),
                  "-o",
                  files[CODE].path,
                  files[OBJECT].path,
                  NULL};
    if (dprintf(files[SOURCE].fd, "%s.code%d\n%s\n%s\n", macros, mode == RS_MODE_64 ? 64 : 32,
                is_att ? ".att_syntax" : ".intel_syntax noprefix", text) < 0)
        return rs_fail(error, "cannot hand the text to the assembler: %s", strerror(errno));
    return run_program(as, files, error) && run_program(ld, files, error);
}

static bool read_code(int fd, uint8_t **bytes, size_t *size, rs_error *error)
{
    off_t length = lseek(fd, 0, SEEK_END);
    if (length <= 0)
        return rs_fail(error, "the text makes no code; give instructions, such as 'mov eax, 1; syscall'");
    uint8_t *code = must(malloc(length));
    if (pread(fd, code, length, 0) != length) {
        free(code);
        return rs_fail(error, "cannot read the assembled code: %s", strerror(errno));
    }
    *bytes = code;
    *size = length;
    return true;
}

static bool assemble_as(const char *text, rs_mode mode, bool is_att, uint8_t **bytes, size_t *size,
                        rs_error *error)
{
    memory_file files[FILES];
    int made = 0;
    for (; made < FILES && (files[made].fd = memfd_create("asm", 0)) >= 0; made++)
        snprintf(files[made].path, sizeof files[made].path, "/proc/self/fd/%d", files[made].fd);
    bool done = made < FILES ? rs_fail(error, "cannot make a file for the assembler: %s", strerror(errno))
                             : build(text, mode, is_att, files, error) &&
                                   read_code(files[CODE].fd, bytes, size, error);
    while (made > 0)
        close(files[--made].fd);
    return done;
}

bool assemble(const char *text, rs_mode mode, uint8_t **bytes, size_t *size, rs_error *error)
{
    bool is_att = false;
    char *source = tidy(text, &is_att);
    rs_error unused;
    *bytes = NULL;
    /* `lret` and `jmp *target` are AT&T with nothing to show it. */
    bool done = assemble_as(source, mode, is_att, bytes, size, error) ||
                (!is_att && assemble_as(source, mode, true, bytes, size, &unused));
    free(source);
    return done;
}
