// Parses any bytes as a DNS query. A name that is accepted is in its one spelling, and the reply
// repeats the question.
#include "base/dns.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct dns_query query;
    if (!dns_parse_query(data, size, &query)) {
        return 0;
    }
    char again[HOST_NAME_SIZE];
    uint8_t reply[DNS_MESSAGE_SIZE];
    dns_reply_for_localhost(&query, reply);
    bool holds =
        (!query.name[0] || (host_name_normalize(query.name, strlen(query.name), again) &&
                            strcmp(again, query.name) == 0)) &&
        dns_reply(&query, DNS_FOUND, &in6addr_loopback, reply) >= query.size &&
        memcmp(reply + DNS_HEADER_SIZE, data + DNS_HEADER_SIZE, query.size - DNS_HEADER_SIZE) == 0;
    if (!holds) {
        abort();
    }
    return 0;
}
