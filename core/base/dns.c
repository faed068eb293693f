#include "base/dns.h"

#include <string.h>

enum { LONGEST_NAME = 255, LONGEST_LABEL = 63, CLASS_INTERNET = 1, LIFETIME_SECONDS = 5 };
enum { FLAG_REPLY = 0x80, FLAGS_OPCODE = 0x78, FLAG_RECURSE = 0x01, FLAG_CAN_RECURSE = 0x80 };
enum { POINTER = 0xc0 };

static uint16_t number_at(const uint8_t *bytes) {
    return (uint16_t)(bytes[0] << 8 | bytes[1]);
}

bool dns_parse_query(const uint8_t *bytes, size_t size, struct dns_query *query) {
    if (size < DNS_HEADER_SIZE || (bytes[2] & (FLAG_REPLY | FLAGS_OPCODE)) ||
        number_at(bytes + 4) != 1) {
        return false;
    }
    char text[LONGEST_NAME];
    size_t text_size = 0;
    size_t at = DNS_HEADER_SIZE;
    bool is_name = true;
    while (at < size && bytes[at] != 0) {
        size_t label = bytes[at++];
        if (label > LONGEST_LABEL || label > size - at || text_size + label + 1 >= sizeof text) {
            return false;
        }
        is_name = is_name && !memchr(bytes + at, '.', label);
        memcpy(text + text_size, bytes + at, label);
        text[text_size + label] = '.';
        text_size += label + 1;
        at += label;
    }
    query->size = at + 5; // the root label, the type and the class
    if (query->size > size || number_at(bytes + at + 3) != CLASS_INTERNET) {
        return false;
    }
    query->type = number_at(bytes + at + 1);
    memcpy(query->message, bytes, query->size);
    if (!is_name || text_size == 0 || !host_name_normalize(text, text_size, query->name)) {
        query->name[0] = '\0';
    }
    return true;
}

size_t dns_reply(const struct dns_query *query, enum dns_status status,
                 const struct in6_addr *address, uint8_t reply[DNS_MESSAGE_SIZE]) {
    memcpy(reply, query->message, query->size);
    reply[2] = FLAG_REPLY | (reply[2] & FLAG_RECURSE);
    reply[3] = (uint8_t)(FLAG_CAN_RECURSE | status);
    memset(reply + 6, 0, DNS_HEADER_SIZE - 6);
    uint8_t type = address && IN6_IS_ADDR_V4MAPPED(address) ? DNS_TYPE_A : DNS_TYPE_AAAA;
    if (!address || query->type != type) {
        return query->size;
    }
    uint8_t size = type == DNS_TYPE_A ? sizeof(struct in_addr) : sizeof *address;
    const uint8_t record[] = {POINTER, DNS_HEADER_SIZE,  0, type, 0, CLASS_INTERNET, 0, 0,
                              0,       LIFETIME_SECONDS, 0, size};
    reply[7] = 1;
    memcpy(reply + query->size, record, sizeof record);
    memcpy(reply + query->size + sizeof record, address->s6_addr + sizeof *address - size, size);
    return query->size + sizeof record + size;
}

size_t dns_reply_for_localhost(const struct dns_query *query, uint8_t reply[DNS_MESSAGE_SIZE]) {
    const char *dot = strrchr(query->name, '.');
    if (strcmp(dot ? dot + 1 : query->name, "localhost") != 0) {
        return 0;
    }
    struct in6_addr address =
        query->type == DNS_TYPE_A ? address_from_ipv4(htonl(INADDR_LOOPBACK)) : in6addr_loopback;
    return dns_reply(query, DNS_FOUND, &address, reply);
}
