// An address and a port of either family. IPv4 addresses are kept in their IPv6-mapped form.
#pragma once

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct endpoint {
    struct in6_addr address;
    uint16_t port; // in host order
};

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

static inline struct in6_addr address_from_ipv4(uint32_t network_order) {
    return (struct in6_addr){.s6_addr32 = {0, 0, htonl(0xffff), network_order}};
}

static inline int endpoint_family(const struct endpoint *endpoint) {
    return IN6_IS_ADDR_V4MAPPED(&endpoint->address) ? AF_INET : AF_INET6;
}

static inline bool endpoint_equals(const struct endpoint *a, const struct endpoint *b) {
    return a->port == b->port && IN6_ARE_ADDR_EQUAL(&a->address, &b->address);
}

// False for a family other than IP.
static inline bool endpoint_from_socket(const struct sockaddr *from, struct endpoint *endpoint) {
    union socket_address address;
    if (from->sa_family == AF_INET) {
        memcpy(&address, from, sizeof address.v4);
        *endpoint = (struct endpoint){address_from_ipv4(address.v4.sin_addr.s_addr),
                                      ntohs(address.v4.sin_port)};
    } else if (from->sa_family == AF_INET6) {
        memcpy(&address, from, sizeof address.v6);
        *endpoint = (struct endpoint){address.v6.sin6_addr, ntohs(address.v6.sin6_port)};
    }
    return from->sa_family == AF_INET || from->sa_family == AF_INET6;
}

// The socket's own end.
static inline bool endpoint_of_socket(int fd, struct endpoint *endpoint) {
    union socket_address own = {0};
    return getsockname(fd, &own.any, &(socklen_t){sizeof own}) == 0 &&
           endpoint_from_socket(&own.any, endpoint);
}

// Returns the size of what it wrote.
static inline socklen_t endpoint_to_socket(const struct endpoint *endpoint,
                                           union socket_address *to) {
    if (endpoint_family(endpoint) == AF_INET) {
        to->v4 = (struct sockaddr_in){.sin_family = AF_INET,
                                      .sin_port = htons(endpoint->port),
                                      .sin_addr = {endpoint->address.s6_addr32[3]}};
        return sizeof to->v4;
    }
    to->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6,
                                   .sin6_port = htons(endpoint->port),
                                   .sin6_addr = endpoint->address};
    return sizeof to->v6;
}

// Small writes then go out at once.
static inline void socket_send_promptly(int fd) {
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
}
