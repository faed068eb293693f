// Prints, as C arrays, the netlink messages that divert a sandbox's traffic. They never vary, so
// making them here keeps the libraries out of the static guest.
#include "base/dns.h"
#include "divert/divert.h"

#include <libmnl/libmnl.h>
#include <libnftnl/chain.h>
#include <libnftnl/common.h>
#include <libnftnl/expr.h>
#include <libnftnl/rule.h>
#include <libnftnl/table.h>
#include <linux/fib_rules.h>
#include <linux/netfilter.h>
#include <linux/netfilter/nf_tables.h>
#include <linux/rtnetlink.h>
#include <netinet/ip.h>
#include <netinet/ip6.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>

#define TABLE "moonbox"
#define CHAIN "divert"

enum { LOOPBACK_INDEX = 1, PRIORITY_MANGLE = -150, BATCH_SIZE = 8192 };
enum { MARKED_TABLE = 77, MARKED_PRIORITY = 77 };

struct batch {
    alignas(struct nlmsghdr) char bytes[BATCH_SIZE];
    size_t size;
};

static char *batch_end(struct batch *batch) {
    return batch->bytes + batch->size;
}

static void batch_add(struct batch *batch, const struct nlmsghdr *message) {
    batch->size += message->nlmsg_len;
}

static void batch_print(const struct batch *batch, const char *name) {
    printf("static const unsigned char %s[] = {", name);
    for (size_t i = 0; i < batch->size; i++) {
        printf("%u,", (unsigned char)batch->bytes[i]);
    }
    puts("};");
}

static struct nlmsghdr *begin_creation(struct batch *batch, uint16_t type, const void *header,
                                       size_t size) {
    struct nlmsghdr *message = mnl_nlmsg_put_header(batch_end(batch));
    message->nlmsg_type = type;
    message->nlmsg_flags = NLM_F_REQUEST | NLM_F_CREATE | NLM_F_EXCL;
    memcpy(mnl_nlmsg_put_extra_header(message, size), header, size);
    return message;
}

// Resolvers take a host with no address but its loopback to be offline.
static void add_address(struct batch *batch) {
    struct ifaddrmsg header = {
        .ifa_family = AF_INET, .ifa_prefixlen = 32, .ifa_index = LOOPBACK_INDEX};
    struct nlmsghdr *message = begin_creation(batch, RTM_NEWADDR, &header, sizeof header);
    mnl_attr_put_u32(message, IFA_LOCAL, htonl(SANDBOX_ADDRESS));
    batch_add(batch, message);
}

// With every address local, the kernel refuses connections at once while there is no gateway.
static void add_default_route(struct batch *batch, uint8_t family, uint8_t table) {
    struct rtmsg header = {.rtm_family = family,
                           .rtm_table = table,
                           .rtm_protocol = RTPROT_STATIC,
                           .rtm_scope = RT_SCOPE_HOST,
                           .rtm_type = RTN_LOCAL};
    struct nlmsghdr *message = begin_creation(batch, RTM_NEWROUTE, &header, sizeof header);
    mnl_attr_put_u32(message, RTA_OIF, LOOPBACK_INDEX);
    if (family == AF_INET && table == RT_TABLE_MAIN) {
        mnl_attr_put_u32(message, RTA_PREFSRC, htonl(SANDBOX_ADDRESS));
    }
    batch_add(batch, message);
}

static void print_routes(void) {
    struct batch batch = {0};
    add_address(&batch);
    add_default_route(&batch, AF_INET, RT_TABLE_MAIN);
    batch_print(&batch, "routes_ipv4");
    batch = (struct batch){0};
    add_default_route(&batch, AF_INET6, RT_TABLE_MAIN);
    batch_print(&batch, "routes_ipv6");
}

static void print_marked_routes(uint8_t family, const char *name) {
    struct batch batch = {0};
    add_default_route(&batch, family, MARKED_TABLE);
    struct fib_rule_hdr header = {.family = family, .table = MARKED_TABLE, .action = FR_ACT_TO_TBL};
    struct nlmsghdr *message = begin_creation(&batch, RTM_NEWRULE, &header, sizeof header);
    mnl_attr_put_u32(message, FRA_PRIORITY, MARKED_PRIORITY);
    mnl_attr_put_u32(message, FRA_FWMARK, DIVERTED_MARK);
    batch_add(&batch, message);
    batch_print(&batch, name);
}

static void *allocated(void *object) {
    if (!object) {
        abort();
    }
    return object;
}

static struct nftnl_expr *add_expression(struct nftnl_rule *rule, const char *name) {
    struct nftnl_expr *expression = allocated(nftnl_expr_alloc(name));
    nftnl_rule_add_expr(rule, expression);
    return expression;
}

static void compare(struct nftnl_rule *rule, uint32_t operation, const void *value, uint32_t size) {
    struct nftnl_expr *comparison = add_expression(rule, "cmp");
    nftnl_expr_set_u32(comparison, NFTNL_EXPR_CMP_SREG, NFT_REG_1);
    nftnl_expr_set_u32(comparison, NFTNL_EXPR_CMP_OP, operation);
    nftnl_expr_set(comparison, NFTNL_EXPR_CMP_DATA, value, size);
}

static void load_constant(struct nftnl_rule *rule, uint32_t into, const void *value,
                          uint32_t size) {
    struct nftnl_expr *constant = add_expression(rule, "immediate");
    nftnl_expr_set_u32(constant, NFTNL_EXPR_IMM_DREG, into);
    nftnl_expr_set(constant, NFTNL_EXPR_IMM_DATA, value, size);
}

static struct nftnl_rule *begin_rule(uint8_t family) {
    struct nftnl_rule *rule = allocated(nftnl_rule_alloc());
    nftnl_rule_set_str(rule, NFTNL_RULE_TABLE, TABLE);
    nftnl_rule_set_str(rule, NFTNL_RULE_CHAIN, CHAIN);
    nftnl_rule_set_u32(rule, NFTNL_RULE_FAMILY, family);
    return rule;
}

// Compares the first `size` bytes of the packet's destination.
static void require_destination(struct nftnl_rule *rule, uint32_t operation, const void *address,
                                uint32_t size) {
    bool is_ipv4 = nftnl_rule_get_u32(rule, NFTNL_RULE_FAMILY) == NFPROTO_IPV4;
    struct nftnl_expr *load = add_expression(rule, "payload");
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_DREG, NFT_REG_1);
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_BASE, NFT_PAYLOAD_NETWORK_HEADER);
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_OFFSET,
                       is_ipv4 ? offsetof(struct iphdr, daddr) : offsetof(struct ip6_hdr, ip6_dst));
    nftnl_expr_set_u32(load, NFTNL_EXPR_PAYLOAD_LEN, size);
    compare(rule, operation, address, size);
}

static struct nlmsghdr *begin_change(struct batch *batch, uint16_t type, uint16_t family) {
    uint16_t flags = type == NFT_MSG_DELRULE ? 0 : NLM_F_CREATE;
    flags |= type == NFT_MSG_NEWRULE ? NLM_F_APPEND : 0;
    return nftnl_nlmsg_build_hdr(batch_end(batch), type, family, flags, 0);
}

static void put_rule(struct batch *batch, uint16_t type, struct nftnl_rule *rule) {
    uint16_t family = (uint16_t)nftnl_rule_get_u32(rule, NFTNL_RULE_FAMILY);
    struct nlmsghdr *message = begin_change(batch, type, family);
    nftnl_rule_nlmsg_build_payload(message, rule);
    batch_add(batch, message);
    nftnl_rule_free(rule);
}

static void finish_rule(struct batch *batch, struct nftnl_rule *rule, const void *gateway,
                        uint32_t size) {
    load_constant(rule, NFT_REG_1, gateway, size);
    load_constant(rule, NFT_REG_2, &(uint16_t){htons(GATEWAY_PORT)}, sizeof(uint16_t));
    struct nftnl_expr *handover = add_expression(rule, "tproxy");
    nftnl_expr_set_u32(handover, NFTNL_EXPR_TPROXY_FAMILY,
                       nftnl_rule_get_u32(rule, NFTNL_RULE_FAMILY));
    nftnl_expr_set_u32(handover, NFTNL_EXPR_TPROXY_REG_ADDR, NFT_REG_1);
    nftnl_expr_set_u32(handover, NFTNL_EXPR_TPROXY_REG_PORT, NFT_REG_2);
    put_rule(batch, NFT_MSG_NEWRULE, rule);
}

static void add_empty_chain(struct batch *batch, uint8_t family) {
    struct nftnl_table *table = allocated(nftnl_table_alloc());
    nftnl_table_set_str(table, NFTNL_TABLE_NAME, TABLE);
    struct nlmsghdr *message = begin_change(batch, NFT_MSG_NEWTABLE, family);
    nftnl_table_nlmsg_build_payload(message, table);
    batch_add(batch, message);
    nftnl_table_free(table);

    struct nftnl_chain *chain = allocated(nftnl_chain_alloc());
    nftnl_chain_set_str(chain, NFTNL_CHAIN_TABLE, TABLE);
    nftnl_chain_set_str(chain, NFTNL_CHAIN_NAME, CHAIN);
    nftnl_chain_set_u32(chain, NFTNL_CHAIN_HOOKNUM, NF_INET_PRE_ROUTING);
    nftnl_chain_set_s32(chain, NFTNL_CHAIN_PRIO, PRIORITY_MANGLE);
    message = begin_change(batch, NFT_MSG_NEWCHAIN, family);
    nftnl_chain_nlmsg_build_payload(message, chain);
    batch_add(batch, message);
    nftnl_chain_free(chain);

    put_rule(batch, NFT_MSG_DELRULE, begin_rule(family)); // those of an earlier gateway
}

static void add_ipv4_rules(struct batch *batch) {
    const uint32_t gateway = htonl(GATEWAY_ADDRESS);
    add_empty_chain(batch, NFPROTO_IPV4);
    struct nftnl_rule *rule = begin_rule(NFPROTO_IPV4);
    require_destination(rule, NFT_CMP_NEQ, &(uint8_t){IN_LOOPBACKNET}, 1);
    require_destination(rule, NFT_CMP_NEQ, &(uint32_t){htonl(SANDBOX_ADDRESS)}, sizeof gateway);
    finish_rule(batch, rule, &gateway, sizeof gateway);

    // With no gateway to take them, queries fall through to the guest, which refuses them.
    rule = begin_rule(NFPROTO_IPV4);
    require_destination(rule, NFT_CMP_EQ, &(uint32_t){htonl(DNS_ADDRESS)}, sizeof gateway);
    finish_rule(batch, rule, &gateway, sizeof gateway);
}

static void add_ipv6_rules(struct batch *batch) {
    add_empty_chain(batch, NFPROTO_IPV6);
    struct nftnl_rule *rule = begin_rule(NFPROTO_IPV6);
    require_destination(rule, NFT_CMP_NEQ, &in6addr_loopback, sizeof in6addr_loopback);
    finish_rule(batch, rule, &in6addr_loopback, sizeof in6addr_loopback);
}

static void print_rules(bool ipv6) {
    struct batch batch = {0};
    batch_add(&batch, nftnl_batch_begin(batch_end(&batch), 0));
    add_ipv4_rules(&batch);
    if (ipv6) {
        add_ipv6_rules(&batch);
    }
    batch_add(&batch, nftnl_batch_end(batch_end(&batch), 0));
    batch_print(&batch, ipv6 ? "rules_dual" : "rules_ipv4");
}

int main(void) {
    print_rules(false);
    print_rules(true);
    print_routes();
    print_marked_routes(AF_INET, "marked_routes_ipv4");
    print_marked_routes(AF_INET6, "marked_routes_ipv6");
    return fflush(stdout) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
