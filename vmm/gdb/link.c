/* A TCP socket that raises SIGIO, which is how gdb's Ctrl-C gets the guest out of KVM_RUN. */
#include "gdb/link.h"

#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

/* A signal handler has no other way to be told what to stop. */
static struct {
    rs_machine *volatile machine;
    volatile sig_atomic_t fired;
} armed;

static void on_input(int signal)
{
    int saved = errno;
    (void)signal;
    if (armed.machine) {
        armed.fired = 1;
        rs_interrupt(armed.machine);
    }
    errno = saved;
}

void link_arm(rs_machine *machine)
{
    armed.fired = 0;
    armed.machine = machine;
}

bool link_disarm(void)
{
    armed.machine = NULL;
    return armed.fired;
}

bool link_listen(gdb_link *link, uint16_t port, rs_error *error)
{
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    socklen_t size = sizeof address;
    *link = (gdb_link){.socket = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
    if (link->socket < 0 || setsockopt(link->socket, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(link->socket, (struct sockaddr *)&address, size) != 0 || listen(link->socket, 1) != 0 ||
        getsockname(link->socket, (struct sockaddr *)&address, &size) != 0)
        return rs_fail(error, "cannot listen for gdb on 127.0.0.1:%u: %s%s", port, strerror(errno),
                       errno == EADDRINUSE || errno == EACCES ? "; --gdb=0 picks a free port" : "");
    link->port = ntohs(address.sin_port);
    return true;
}

bool link_accept(gdb_link *link, rs_error *error)
{
    int connection = accept4(link->socket, NULL, NULL, SOCK_CLOEXEC);
    sigset_t input;
    if (connection < 0)
        return rs_fail(error, "cannot accept gdb's connection: %s", strerror(errno));
    close(link->socket);
    link->socket = connection;
    sigemptyset(&input);
    sigaddset(&input, SIGIO);
    if (sigaction(SIGIO, &(struct sigaction){.sa_handler = on_input, .sa_flags = SA_RESTART}, NULL) != 0 ||
        sigprocmask(SIG_UNBLOCK, &input, NULL) != 0 ||
        setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) != 0 ||
        fcntl(connection, F_SETOWN, getpid()) != 0 || fcntl(connection, F_SETFL, O_ASYNC) != 0)
        return rs_fail(error, "cannot set up gdb's connection: %s", strerror(errno));
    return true;
}

void link_close(gdb_link *link)
{
    if (link->socket >= 0)
        close(link->socket);
    link->socket = -1;
}

link_state link_receive(gdb_link *link, bool waits, char *byte)
{
    if (link->taken == link->size) {
        ssize_t size = recv(link->socket, link->input, sizeof link->input, waits ? 0 : MSG_DONTWAIT);
        if (size <= 0)
            return size < 0 && (errno == EAGAIN || errno == EINTR) ? LINK_IDLE : LINK_CLOSED;
        link->size = size;
        link->taken = 0;
    }
    *byte = link->input[link->taken++];
    return LINK_BYTE;
}

void link_send(const gdb_link *link, const char *bytes, size_t size)
{
    if (size > 0 && send(link->socket, bytes, size, MSG_NOSIGNAL) != (ssize_t)size)
        shutdown(link->socket, SHUT_RDWR);
}
