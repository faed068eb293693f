// Sockets that belong to the sandbox's network namespace, wherever they are used from.
#include "base/cleanup.h"
#include "base/endpoint.h"
#include "base/memory.h"
#include "divert/divert.h"

#include <linux/filter.h>
#include <netinet/udp.h>
#include <poll.h>

enum { CONNECT_PATIENCE_MS = 10, DATAGRAM_QUEUE_SIZE = 4 << 20 };

static int set(int fd, int level, int option, int value) {
    return setsockopt(fd, level, option, &value, sizeof value);
}

// A transparent socket takes packets for any address, and can send from any.
static int open_transparent(int family, int type, int protocol) {
    AUTO_CLOSE int fd = socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, protocol);
    bool failed = fd < 0 || (family == AF_INET ? set(fd, IPPROTO_IP, IP_TRANSPARENT, 1)
                                               : set(fd, IPPROTO_IPV6, IPV6_TRANSPARENT, 1)) < 0;
    return failed ? -1 : fd_take(&fd);
}

static int bind_as_gateway(int fd, int family) {
    struct endpoint own = {family == AF_INET ? address_from_ipv4(htonl(GATEWAY_ADDRESS))
                                             : in6addr_loopback,
                           GATEWAY_PORT};
    union socket_address address;
    return bind(fd, &address.any, endpoint_to_socket(&own, &address));
}

static int open_listener(int family, int *fd) {
    bool failed = (*fd = open_transparent(family, SOCK_STREAM, 0)) < 0 ||
                  set(*fd, SOL_SOCKET, SO_REUSEADDR, 1) < 0 || bind_as_gateway(*fd, family) < 0 ||
                  listen(*fd, SOMAXCONN) < 0;
    return failed ? -1 : 0;
}

static int open_datagrams(int family, int *fd) {
    bool failed = (*fd = open_transparent(family, SOCK_DGRAM, 0)) < 0 ||
                  (family == AF_INET ? set(*fd, IPPROTO_IP, IP_RECVORIGDSTADDR, 1)
                                     : set(*fd, IPPROTO_IPV6, IPV6_RECVORIGDSTADDR, 1)) < 0 ||
                  set(*fd, SOL_SOCKET, SO_RCVBUF, DATAGRAM_QUEUE_SIZE) < 0 ||
                  bind_as_gateway(*fd, family) < 0;
    return failed ? -1 : 0;
}

// It only sends; without the filter it would collect a copy of every datagram.
static int open_raw(int family, int *fd) {
    struct sock_filter take_nothing = BPF_STMT(BPF_RET | BPF_K, 0);
    struct sock_fprog filter = {1, &take_nothing};
    bool failed = (*fd = open_transparent(family, SOCK_RAW, IPPROTO_UDP)) < 0 ||
                  setsockopt(*fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) < 0 ||
                  (family == AF_INET6 &&
                   set(*fd, IPPROTO_IPV6, IPV6_CHECKSUM, offsetof(struct udphdr, check)) < 0);
    return failed ? -1 : 0;
}

void sockets_close(struct gateway_sockets *sockets) {
    fd_close(&sockets->listener);
    fd_close(&sockets->datagrams);
    fd_close(&sockets->raw);
}

int sockets_open(int family, struct gateway_sockets *sockets, struct error *error) {
    if (open_listener(family, &sockets->listener) < 0 ||
        open_datagrams(family, &sockets->datagrams) < 0 || open_raw(family, &sockets->raw) < 0) {
        sockets_close(sockets);
        return error_from_errno(error, "cannot listen on port %d in the sandbox", GATEWAY_PORT);
    }
    return 0;
}

// On loopback a refusal comes at once. What takes longer is a server whose queue is full.
int sockets_connect(uint16_t port, struct error *error) {
    const struct endpoint servers[] = {{address_from_ipv4(htonl(INADDR_LOOPBACK)), port},
                                       {in6addr_loopback, port}};
    for (size_t i = 0; i < COUNT_OF(servers); i++) {
        union socket_address address;
        socklen_t size = endpoint_to_socket(&servers[i], &address);
        AUTO_CLOSE int fd =
            socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        struct pollfd outcome = {.fd = fd, .events = POLLOUT};
        if (fd >= 0 && (connect(fd, &address.any, size) == 0 || errno == EINPROGRESS) &&
            poll(&outcome, 1, CONNECT_PATIENCE_MS) >= 0 && !(outcome.revents & POLLERR)) {
            return fd_take(&fd);
        }
    }
    return error_set(error, 0, "nothing in the sandbox listens on port %d", port);
}
