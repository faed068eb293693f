// DNS queries from a sandbox, and short replies to them.
#pragma once

#include "base/endpoint.h"
#include "base/host_name.h"

#include <stdint.h>

// The name server that a sandbox's resolv.conf names, in host order.
enum { DNS_ADDRESS = 0x7f000035, DNS_PORT = 53 };

enum { DNS_HEADER_SIZE = 12, DNS_MESSAGE_SIZE = 512 };
enum { DNS_TYPE_A = 1, DNS_TYPE_AAAA = 28 };
enum dns_status { DNS_FOUND = 0, DNS_FAILED = 2, DNS_NO_SUCH_NAME = 3 };

struct dns_query {
    char name[HOST_NAME_SIZE]; // normalised; empty where what was asked for is no host name
    uint16_t type;
    size_t size; // of `message`: the header and the question, as they came
    uint8_t message[DNS_MESSAGE_SIZE];
};

// False for anything but a query with one question.
bool dns_parse_query(const uint8_t *bytes, size_t size, struct dns_query *query);

// Returns the reply's size. `address` may be NULL, and is left out unless it is of the type that
// was asked for. An IPv4 address is given in its IPv6-mapped form.
size_t dns_reply(const struct dns_query *query, enum dns_status status,
                 const struct in6_addr *address, uint8_t reply[DNS_MESSAGE_SIZE]);

// The reply for localhost and the names under it (RFC 6761), or 0 for any other name.
size_t dns_reply_for_localhost(const struct dns_query *query, uint8_t reply[DNS_MESSAGE_SIZE]);
