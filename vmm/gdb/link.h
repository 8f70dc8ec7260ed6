/* The one connection to gdb, on loopback. All that opens it goes before the process is confined. */
#ifndef GDB_LINK_H
#define GDB_LINK_H

#include <ringside/ringside.h>

typedef struct {
    int socket;
    uint16_t port;
    char input[512];
    size_t size, taken;
} gdb_link;

/* Port 0 takes a free one, which is then in `port`. The link must be closed whether or not these succeed. */
bool link_listen(gdb_link *link, uint16_t port, rs_error *error);
bool link_accept(gdb_link *link, rs_error *error);
void link_close(gdb_link *link);

typedef enum {
    LINK_BYTE,
    LINK_IDLE, /* nothing has come; when waiting, a signal has */
    LINK_CLOSED,
} link_state;

link_state link_receive(gdb_link *link, bool waits, char *byte);
/* A failure shows as LINK_CLOSED at the next receive. */
void link_send(const gdb_link *link, const char *bytes, size_t size);

/* From here on, anything that arrives calls rs_interrupt. */
void link_arm(rs_machine *machine);
/* Ends that, and says whether anything did. */
bool link_disarm(void);

#endif
