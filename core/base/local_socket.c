#include "base/local_socket.h"

#include "base/cleanup.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/un.h>

static int open_socket(const char *text, bool listens) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    size_t length = strlen(text);
    if (length >= sizeof address.sun_path) {
        errno = ENAMETOOLONG;
        return -1;
    }
    memcpy(address.sun_path, text, length);
    if (text[0] == '@') {
        address.sun_path[0] = '\0';
    } else if (listens) {
        unlink(text);
    }
    const struct sockaddr *any = (const struct sockaddr *)&address;
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    bool failed = fd < 0 || (listens ? bind(fd, any, size) < 0 || listen(fd, SOMAXCONN) < 0
                                     : connect(fd, any, size) < 0);
    return failed ? -1 : fd_take(&fd);
}

int local_socket_listen(const char *address) {
    return open_socket(address, true);
}

int local_socket_connect(const char *address) {
    return open_socket(address, false);
}

int local_socket_peer(int fd, struct ucred *peer) {
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, peer, &(socklen_t){sizeof *peer});
}
