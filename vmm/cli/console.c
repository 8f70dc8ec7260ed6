/* Writes the console unbuffered, and reads input only when there is some and the guest has asked for it. */
#include "cli/console.h"

#include "report/json.h"
#include "report/text.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAX_KEPT (64 << 20)

void stdio_console_open(stdio_console *c, bool keeps, bool is_traced)
{
    struct stat out, err;
    *c =
        (stdio_console){.shares_stderr = fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &err) == 0 &&
                                         out.st_dev == err.st_dev && out.st_ino == err.st_ino,
                        .input_is_terminal = isatty(STDIN_FILENO),
                        .group = getpgrp()};
    c->whole_lines = is_traced && c->shares_stderr;
    if (keeps)
        c->kept = must(open_memstream(&c->text, &c->text_size));
    signal(SIGTTIN, SIG_IGN); /* a job that is put in the background in the middle of a read goes on */
}

static bool write_out(stdio_console *c, const char *bytes, size_t size)
{
    if (c->shares_stderr)
        fflush(stderr);
    while (size > 0 && !c->failure) {
        ssize_t done = write(STDOUT_FILENO, bytes, size);
        if (done >= 0) {
            bytes += done;
            size -= done;
        } else if (errno != EAGAIN ||
                   poll(&(struct pollfd){.fd = STDOUT_FILENO, .events = POLLOUT}, 1, -1) < 0) {
            c->failure = errno;
        }
    }
    return !c->failure;
}

static bool write_line(stdio_console *c)
{
    size_t size = c->line_size;
    c->line_size = 0;
    return write_out(c, c->line, size);
}

bool stdio_console_write(stdio_console *c, const char *bytes, size_t size)
{
    if (c->kept) {
        if (ftell(c->kept) + size > MAX_KEPT || fwrite(bytes, 1, size, c->kept) != size)
            c->failure = EFBIG;
        return !c->failure;
    }
    c->line_is_open = bytes[size - 1] != '\n';
    if (!c->whole_lines)
        return write_out(c, bytes, size);
    for (size_t i = 0; i < size; i++) {
        c->line[c->line_size++] = bytes[i];
        if (bytes[i] == '\n' || c->line_size == sizeof c->line)
            write_line(c);
    }
    return !c->failure;
}

bool stdio_console_has_input(stdio_console *c)
{
    int waiting = 0;
    c->has_no_input = c->has_no_input || ioctl(STDIN_FILENO, FIONREAD, &waiting) != 0;
    if (waiting <= 0)
        return false;
    /* What is typed at a terminal belongs to its foreground job. */
    pid_t foreground = c->input_is_terminal ? tcgetpgrp(STDIN_FILENO) : -1;
    return foreground < 0 || foreground == c->group;
}

size_t stdio_console_read(stdio_console *c, char *bytes, size_t capacity)
{
    ssize_t size = stdio_console_has_input(c) ? read(STDIN_FILENO, bytes, capacity) : 0;
    c->has_no_input |= size < 0 && !c->input_is_terminal;
    return size > 0 ? size : 0;
}

void stdio_console_finish(stdio_console *c)
{
    if (c->line_size > 0)
        write_line(c);
    if (c->line_is_open && c->shares_stderr)
        fputc('\n', stderr);
}

bool stdio_console_failed(const stdio_console *c, rs_error *error)
{
    if (c->failure && c->kept)
        rs_fail(error, "the guest printed more than the %d MiB that a result can hold; use --format=text",
                MAX_KEPT >> 20);
    else if (c->failure)
        rs_fail(error, "cannot write to standard output: %s", strerror(c->failure));
    return c->failure != 0;
}

json_t *stdio_console_json(stdio_console *c)
{
    fflush(c->kept);
    return json_bytes(c->text, c->text_size);
}

void stdio_console_close(stdio_console *c)
{
    if (c->kept)
        fclose(c->kept);
    free(c->text);
}
