#include "base/memory.h"
#include "divert/divert.h"

#include <errno.h>
#include <netinet/udp.h>

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(struct sockaddr_in6))];
};

static void put_control(struct msghdr *message, int level, int type, const void *data,
                        size_t size) {
    struct cmsghdr *header = message->msg_control;
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(header), data, size);
    message->msg_controllen = CMSG_SPACE(size);
}

// The reply must seem to come from where the datagram was sent to, port and all.
void diverted_reply(int raw, const struct diverted_ends *ends, const void *bytes, size_t size) {
    struct udphdr header = {.source = htons(ends->destination.port),
                            .dest = htons(ends->source.port),
                            .len = htons((uint16_t)(sizeof header + size))};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)bytes, size}};
    union socket_address to;
    union control control = {0};
    struct msghdr message = {
        .msg_name = &to,
        .msg_namelen = endpoint_to_socket(&(struct endpoint){.address = ends->source.address}, &to),
        .msg_iov = parts,
        .msg_iovlen = COUNT_OF(parts),
        .msg_control = &control,
    };
    if (to.any.sa_family == AF_INET) {
        struct in_pktinfo from = {.ipi_spec_dst = {ends->destination.address.s6_addr32[3]}};
        put_control(&message, IPPROTO_IP, IP_PKTINFO, &from, sizeof from);
    } else {
        struct in6_pktinfo from = {.ipi6_addr = ends->destination.address};
        put_control(&message, IPPROTO_IPV6, IPV6_PKTINFO, &from, sizeof from);
    }
    sendmsg(raw, &message, MSG_DONTWAIT);
}

ssize_t diverted_receive(int fd, struct diverted_ends *ends, void *bytes, size_t room) {
    union socket_address source;
    union control control;
    struct msghdr message = {.msg_name = &source,
                             .msg_namelen = sizeof source,
                             .msg_iov = &(struct iovec){bytes, room},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof control};
    ssize_t size = recvmsg(fd, &message, 0);
    if (size < 0) {
        return -1;
    }
    const struct cmsghdr *original = CMSG_FIRSTHDR(&message); // all that it was set to report
    if (!original || !endpoint_from_socket(&source.any, &ends->source) ||
        !endpoint_from_socket((const struct sockaddr *)CMSG_DATA(original), &ends->destination)) {
        errno = EBADMSG;
        return -1;
    }
    return size;
}
