#include "tunnel/host/tcp_pair.h"

#include "base/cleanup.h"
#include "base/endpoint.h"

#include <poll.h>

enum { PATIENCE_MS = 1000 };

static int open_socket(void) {
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    socket_send_promptly(fd);
    return fd;
}

static int open_listener(void) {
    union socket_address own = {
        .v4 = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}}};
    AUTO_CLOSE int fd = open_socket();
    bool failed = fd < 0 || bind(fd, &own.any, sizeof own.v4) < 0 || listen(fd, SOMAXCONN) < 0;
    return failed ? -1 : fd_take(&fd);
}

// Any process of the host can connect to the listener. Those are hung up on.
static int accept_from(int listener, const struct endpoint *expected) {
    for (int attempt = 0; attempt < SOMAXCONN; attempt++) {
        union socket_address address = {0};
        struct endpoint peer = {0};
        AUTO_CLOSE int fd = accept4(listener, &address.any, &(socklen_t){sizeof address},
                                    SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0 && endpoint_from_socket(&address.any, &peer) &&
            endpoint_equals(&peer, expected)) {
            return fd_take(&fd);
        }
        if (fd < 0 &&
            (errno != EAGAIN || poll(&(struct pollfd){listener, POLLIN, 0}, 1, PATIENCE_MS) == 0)) {
            break;
        }
    }
    return -1;
}

int tcp_pair(int *listener, int pair[2]) {
    if (*listener < 0) {
        *listener = open_listener();
    }
    union socket_address address;
    socklen_t size = sizeof address;
    struct endpoint own = {0};
    AUTO_CLOSE int client = open_socket();
    if (getsockname(*listener, &address.any, &size) < 0 ||
        (connect(client, &address.any, size) < 0 && errno != EINPROGRESS) ||
        !endpoint_of_socket(client, &own) || (pair[0] = accept_from(*listener, &own)) < 0) {
        return -1;
    }
    pair[1] = fd_take(&client);
    return 0;
}
