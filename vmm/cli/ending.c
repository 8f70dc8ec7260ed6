/* The ways in which a command ends: an error, unwritten output, or a signal. */
#include "cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

int cli_error(const char *format, ...)
{
    char *message = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&message, format, arguments);
    va_end(arguments);
    char *visible = text_visible(must(size < 0 ? NULL : message), size, false);
    fprintf(stderr, "vmm: %s\n", visible);
    free(visible);
    free(message);
    return RS_STATUS_ERROR;
}

int cli_finish(int status)
{
    /* An earlier failure's errno is lost by now, so one more byte is tried to learn it. */
    if (ferror(stdout))
        fputc('\n', stdout);
    errno = 0;
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    return cli_error("cannot write to standard output: %s", strerror(errno ? errno : EIO));
}

/* A signal handler has no other way to be told what to stop. */
static struct {
    void (*stop)(void *context);
    void *context;
    volatile sig_atomic_t signal;
} caught;

/* One signal may come before a write that blocks, or only cut it short, so it is repeated until vmm ends. */
static void repeat(int signal)
{
    const struct itimerspec each_second = {.it_interval.tv_sec = 1, .it_value.tv_sec = 1};
    timer_t timer;
    if (timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_notify = SIGEV_SIGNAL, .sigev_signo = signal},
                     &timer) == 0)
        timer_settime(timer, 0, &each_second, NULL);
}

static void on_signal(int signal)
{
    int saved = errno;
    if (!caught.signal)
        repeat(signal);
    caught.signal = signal;
    if (caught.stop)
        caught.stop(caught.context);
    errno = saved;
}

/* There is no SA_RESTART, so that a write to a stalled pipe gives way too. nohup keeps its effect. */
void cli_catch_signals(void (*stop)(void *context), void *context)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    caught.stop = NULL;
    caught.context = context;
    caught.stop = stop;
    for (size_t i = 0; i < sizeof signals / sizeof *signals; i++) {
        struct sigaction before;
        if (sigaction(signals[i], NULL, &before) == 0 &&
            (before.sa_handler != SIG_IGN || signals[i] != SIGHUP))
            sigaction(signals[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    }
}

int cli_caught_signal(void)
{
    return caught.signal;
}
