#include "base/cleanup.h"
#include "kubernetes/pod/pod.h"

#include <libmnl/libmnl.h>
#include <linux/fib_rules.h>
#include <linux/rtnetlink.h>
#include <stdalign.h>
#include <string.h>

enum { LOOPBACK_INDEX = 1, TABLE = 77, RULE_PRIORITY = 77, MESSAGE_SIZE = 512 };

static struct nlmsghdr *begin_creation(char *room, uint16_t type, const void *header, size_t size) {
    struct nlmsghdr *message = mnl_nlmsg_put_header(room);
    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | NLM_F_CREATE | NLM_F_EXCL;
    memcpy(mnl_nlmsg_put_extra_header(message, size), header, size);
    return message;
}

// The answer takes the message's place.
static int create(int fd, struct nlmsghdr *message) {
    ssize_t size =
        send(fd, message, message->nlmsg_len, 0) < 0 ? -1 : recv(fd, message, MESSAGE_SIZE, 0);
    bool failed = size < 0 || mnl_cb_run(message, (size_t)size, 0, 0, NULL, NULL) < 0;
    return failed && errno != EEXIST ? -1 : 0;
}

static int add_route(int fd, uint8_t family) {
    alignas(struct nlmsghdr) char room[MESSAGE_SIZE];
    struct rtmsg header = {.rtm_family = family,
                           .rtm_table = TABLE,
                           .rtm_protocol = RTPROT_STATIC,
                           .rtm_scope = RT_SCOPE_HOST,
                           .rtm_type = RTN_LOCAL};
    struct nlmsghdr *message = begin_creation(room, RTM_NEWROUTE, &header, sizeof header);
    mnl_attr_put_u32(message, RTA_OIF, LOOPBACK_INDEX);
    return create(fd, message);
}

static int add_rule(int fd, uint8_t family, uint32_t mark) {
    alignas(struct nlmsghdr) char room[MESSAGE_SIZE];
    struct fib_rule_hdr header = {.family = family, .table = TABLE, .action = FR_ACT_TO_TBL};
    struct nlmsghdr *message = begin_creation(room, RTM_NEWRULE, &header, sizeof header);
    mnl_attr_put_u32(message, FRA_PRIORITY, RULE_PRIORITY);
    mnl_attr_put_u32(message, FRA_FWMARK, mark);
    return create(fd, message);
}

int routes_keep_marked(int family, uint32_t mark, struct error *error) {
    AUTO_CLOSE int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
    return fd < 0 || add_route(fd, (uint8_t)family) < 0 || add_rule(fd, (uint8_t)family, mark) < 0
               ? error_from_errno(error, "cannot add the pod's routes")
               : 0;
}
