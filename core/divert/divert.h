// Catches all traffic of a network namespace that has no interface but its loopback. Every route
// leads there, and nftables hands what arrives for a foreign address to the gateway's sockets. Once
// those close, nothing takes it.
#pragma once

#include "base/endpoint.h"
#include "base/error.h"

#include <sys/types.h>

// In host order. The gateway's sockets are at GATEWAY_ADDRESS and ::1, on GATEWAY_PORT.
#define SANDBOX_ADDRESS 0xc6120001 // 198.18.0.1
enum { GATEWAY_ADDRESS = 0x7f000036, GATEWAY_PORT = 53 };
enum { LARGEST_DATAGRAM = 65535 };

// sockets.c
struct gateway_sockets {
    int listener; // the own address of each connection is where it wanted to go
    int datagrams;
    int raw;
};
int sockets_open(int family, struct gateway_sockets *sockets, struct error *error);
void sockets_close(struct gateway_sockets *sockets);
// A connection to a port of the sandbox's loopback, of either family.
int sockets_connect(uint16_t port, struct error *error);

// divert.c
struct diversion {
    struct gateway_sockets ipv4;
    struct gateway_sockets ipv6; // closed where the kernel lacks it
    int netfilter;               // closing it at once would wait for the kernel's clean-up
};
#define DIVERSION_CLOSED ((struct diversion){{-1, -1, -1}, {-1, -1, -1}, -1})

// Needs CAP_NET_ADMIN and CAP_NET_RAW. Can be repeated once the earlier one is closed, which is
// also the caller's job after a failure.
int diversion_open(struct diversion *diversion, struct error *error);
void diversion_close(struct diversion *diversion);

// For a namespace that has a way out, as a pod does: packets with this mark stay in it, whatever
// their destination. Can be repeated.
enum { DIVERTED_MARK = 0x6d02 };
int diversion_route_marked(int family, struct error *error);

// datagrams.c
struct diverted_ends {
    struct endpoint source;
    struct endpoint destination;
};
ssize_t diverted_receive(int fd, struct diverted_ends *ends, void *bytes, size_t room);
// Answers the datagram that had these ends.
void diverted_reply(int raw, const struct diverted_ends *ends, const void *bytes, size_t size);
