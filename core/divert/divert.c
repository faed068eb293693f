#include "divert/divert.h"

#include "base/cleanup.h"

#include <linux/netlink.h>

#include "divert_batches.inc"

// The kernel works while it is written to, and replies only about what failed.
static int send_batch(int fd, const unsigned char *bytes, size_t size) {
    if (fd < 0 || send(fd, bytes, size, 0) < 0) {
        return -1;
    }
    struct {
        struct nlmsghdr header;
        struct nlmsgerr failure;
    } reply;
    while (recv(fd, &reply, sizeof reply, MSG_DONTWAIT) == sizeof reply) {
        errno = -reply.failure.error;
        if (reply.header.nlmsg_type == NLMSG_ERROR && errno != 0 && errno != EEXIST) {
            return -1;
        }
    }
    return 0;
}

int diversion_open(struct diversion *diversion, struct error *error) {
    if (sockets_open(AF_INET, &diversion->ipv4, error) < 0) {
        return -1;
    }
    bool dual = sockets_open(AF_INET6, &diversion->ipv6, error) == 0;
    diversion->netfilter = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_NETFILTER);
    if (send_batch(diversion->netfilter, dual ? rules_dual : rules_ipv4,
                   dual ? sizeof rules_dual : sizeof rules_ipv4) < 0) {
        return error_from_errno(error, "cannot divert the sandbox's traffic, which needs the "
                                       "kernel modules nf_tables and nft_tproxy");
    }
    AUTO_CLOSE int routing = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    // A container's IPv6 may be turned off, and then leads nowhere.
    if (send_batch(routing, routes_ipv4, sizeof routes_ipv4) < 0 ||
        (dual && send_batch(routing, routes_ipv6, sizeof routes_ipv6) < 0 && errno != EACCES)) {
        return error_from_errno(error, "cannot add the sandbox's routes");
    }
    return 0;
}

void diversion_close(struct diversion *diversion) {
    sockets_close(&diversion->ipv4);
    sockets_close(&diversion->ipv6);
    fd_close(&diversion->netfilter);
}

int diversion_route_marked(int family, struct error *error) {
    AUTO_CLOSE int routing = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    int result = family == AF_INET
                     ? send_batch(routing, marked_routes_ipv4, sizeof marked_routes_ipv4)
                     : send_batch(routing, marked_routes_ipv6, sizeof marked_routes_ipv6);
    return result < 0 ? error_from_errno(error, "cannot add the sandbox's routes") : 0;
}
