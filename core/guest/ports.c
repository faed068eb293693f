#include "guest/ports.h"

#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// A row reads "N: ADDRESS:PORT ADDRESS:PORT STATE ...", in hexadecimal.
static bool parse_row(char *row, long *port, long *state) {
    char *local = strchr(row, ':');
    char *rest = local ? strchr(local + 1, ':') : NULL;
    if (!rest) {
        return false;
    }
    *port = strtol(rest + 1, &rest, 16);
    rest = strchr(rest + 1, ' ');
    *state = rest ? strtol(rest, NULL, 16) : 0;
    return true;
}

static bool table_has_listener(const char *path, int64_t wanted) {
    FILE *table = fopen(path, "re");
    if (!table) {
        return false;
    }
    bool found = false;
    long port;
    long state = TCP_LISTEN;
    char row[256];
    // Listeners come first, so the rest of a long table is never read.
    while (!found && state == TCP_LISTEN && fgets(row, sizeof row, table)) {
        found = parse_row(row, &port, &state) && state == TCP_LISTEN && port == wanted;
    }
    fclose(table);
    return found;
}

void request_listening(struct channel *channel, const struct message *request) {
    int64_t port = message_integer(request, FIELD_PORT, 0);
    bool found =
        table_has_listener("/proc/net/tcp", port) || table_has_listener("/proc/net/tcp6", port);
    struct frame_writer done = channel_begin(channel, FRAME_DONE);
    frame_put_integer(&done, FIELD_FOUND, found);
    channel_finish_with(channel, &done);
}
