#include "gateway/datagram.h"

#include "base/cleanup.h"
#include "base/memory.h"

#include <netinet/udp.h>

enum { LARGEST_DATAGRAM = 65535, MOST_HELD = 64 << 10, DATAGRAMS_AT_ONCE = 64 };
enum { IDLE_MS = 120000, DROPPED_MS = 5000 };

struct datagram_entrance {
    struct watcher watcher;
    struct worker worker;
    int fd;
    int raw_fd;
    struct datagram_entrance *next;
};

union control {
    struct cmsghdr header;
    char bytes[CMSG_SPACE(sizeof(struct sockaddr_in6))];
};

static uint8_t datagram[LARGEST_DATAGRAM];

static void put_control(struct msghdr *message, int level, int type, const void *data,
                        size_t size) {
    struct cmsghdr *header = message->msg_control;
    *header = (struct cmsghdr){.cmsg_len = CMSG_LEN(size), .cmsg_level = level, .cmsg_type = type};
    memcpy(CMSG_DATA(header), data, size);
    message->msg_controllen = CMSG_SPACE(size);
}

// The reply must seem to come from where the datagram was sent to, port and all.
static void reply(const struct datagram_ends *ends, const uint8_t *bytes, size_t size) {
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
    sendmsg(ends->entrance->raw_fd, &message, MSG_DONTWAIT);
}

static void look_up(struct gateway *gateway, const struct datagram_ends *ends, size_t size) {
    struct dns_query query;
    if (!dns_parse_query(datagram, size, &query)) {
        return;
    }
    size = query.name[0] ? dns_reply_for_localhost(&query, datagram)
                         : dns_reply(&query, DNS_NO_SUCH_NAME, NULL, datagram);
    if (size > 0) {
        reply(ends, datagram, size);
    } else if (gateway->counts[SUBJECT_LOOKUP] < MOST_LOOKUPS) {
        struct lookup *lookup = memory_zeroed(sizeof *lookup);
        *lookup = (struct lookup){.ends = *ends, .query = query};
        subject_add(gateway, &lookup->subject, SUBJECT_LOOKUP);
        gateway_tell(gateway, EVENT_LOOKUP, lookup->subject.id, query.name);
    }
}

void lookup_answer(struct gateway *gateway, struct lookup *lookup, const uint8_t *bytes,
                   size_t size) {
    if (size >= DNS_HEADER_SIZE && size <= sizeof datagram) {
        memcpy(datagram, bytes, size);
        memcpy(datagram, lookup->query.message, sizeof(uint16_t));
        reply(&lookup->ends, datagram, size);
    }
    subject_remove(gateway, &lookup->subject);
    free(lookup);
}

void datagram_flow_free(struct datagram_flow *flow) {
    struct gateway *gateway = flow->worker.gateway;
    gateway_tell(gateway, EVENT_CLOSED, flow->subject.id, "");
    subject_remove(gateway, &flow->subject);
    gateway_close_watched(gateway, &flow->fd);
    worker_retire(&flow->worker);
    buffer_free(&flow->held);
    LIST_REMOVE(flow, link);
    free(flow);
}

static void pass_replies(struct worker *worker) {
    struct datagram_flow *flow = CONTAINER_OF(worker, struct datagram_flow, worker);
    for (int i = 0; flow->state == DATAGRAMS_PASSING; i++) {
        if (i == DATAGRAMS_AT_ONCE) {
            worker_wake(worker);
            return;
        }
        ssize_t size = recv(flow->fd, datagram, sizeof datagram, 0);
        if (size >= 0) {
            flow->expires = gateway_now() + IDLE_MS;
            reply(&flow->ends, datagram, (size_t)size);
        } else if (errno == EAGAIN) {
            break;
        }
    }
    if (gateway_now() >= flow->expires) {
        datagram_flow_free(flow);
    } else {
        worker_wake_at(worker, flow->expires);
    }
}

static void on_replies(struct watcher *watcher, uint32_t events) {
    (void)events;
    worker_wake(&CONTAINER_OF(watcher, struct datagram_flow, watcher)->worker);
}

void datagram_flow_answer(struct datagram_flow *flow, const struct endpoint *server) {
    struct gateway *gateway = flow->worker.gateway;
    bool passes = false;
    if (server) {
        union socket_address address;
        socklen_t size = endpoint_to_socket(server, &address);
        flow->fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
        passes = flow->fd >= 0 && connect(flow->fd, &address.any, size) == 0 &&
                 gateway_watch(gateway, flow->fd, &flow->watcher) == 0;
    }
    for (size_t size; passes && buffer_size(&flow->held) > 0;) {
        memcpy(&size, buffer_data(&flow->held), sizeof size);
        send(flow->fd, buffer_data(&flow->held) + sizeof size, size, 0);
        buffer_consume(&flow->held, sizeof size + size);
    }
    buffer_free(&flow->held);
    flow->state = passes ? DATAGRAMS_PASSING : DATAGRAMS_DROPPED;
    flow->expires = gateway_now() + (passes ? IDLE_MS : DROPPED_MS);
    worker_wake(&flow->worker);
}

// The list is in order of last use, and when it is full the last one gives way.
static struct datagram_flow *find_flow(struct gateway *gateway, const struct datagram_ends *ends) {
    struct datagram_flow *last = NULL;
    for (struct datagram_flow *flow = LIST_FIRST(&gateway->datagram_flows); flow;
         flow = LIST_NEXT(flow, link)) {
        if (endpoint_equals(&flow->ends.source, &ends->source) &&
            endpoint_equals(&flow->ends.destination, &ends->destination)) {
            LIST_REMOVE(flow, link);
            return flow;
        }
        last = flow;
    }
    if (last && gateway->counts[SUBJECT_DATAGRAMS] >= MOST_DATAGRAM_FLOWS) {
        datagram_flow_free(last);
    }
    struct datagram_flow *flow = memory_zeroed(sizeof *flow);
    *flow = (struct datagram_flow){.watcher = {on_replies},
                                   .worker = {.work = pass_replies, .gateway = gateway},
                                   .ends = *ends,
                                   .fd = -1};
    subject_add(gateway, &flow->subject, SUBJECT_DATAGRAMS);
    gateway_tell(gateway, EVENT_DATAGRAM, flow->subject.id, "");
    return flow;
}

static void pass_on(struct gateway *gateway, const struct datagram_ends *ends, size_t size) {
    struct datagram_flow *flow = find_flow(gateway, ends);
    LIST_INSERT_HEAD(&gateway->datagram_flows, flow, link);
    if (flow->state == DATAGRAMS_PASSING) {
        flow->expires = gateway_now() + IDLE_MS;
        send(flow->fd, datagram, size, 0);
    } else if (flow->state == DATAGRAMS_ASKING && buffer_size(&flow->held) < MOST_HELD) {
        buffer_append(&flow->held, &size, sizeof size);
        buffer_append(&flow->held, datagram, size);
    }
}

static void receive_some(struct worker *worker) {
    struct datagram_entrance *entrance = CONTAINER_OF(worker, struct datagram_entrance, worker);
    const struct endpoint name_server = {address_from_ipv4(htonl(DNS_ADDRESS)), DNS_PORT};
    for (int i = 0; i < DATAGRAMS_AT_ONCE; i++) {
        union socket_address source;
        union control control;
        struct msghdr message = {.msg_name = &source,
                                 .msg_namelen = sizeof source,
                                 .msg_iov = &(struct iovec){datagram, sizeof datagram},
                                 .msg_iovlen = 1,
                                 .msg_control = &control,
                                 .msg_controllen = sizeof control};
        ssize_t size = recvmsg(entrance->fd, &message, 0);
        if (size < 0) {
            return;
        }
        struct datagram_ends ends = {.entrance = entrance};
        const struct cmsghdr *original = CMSG_FIRSTHDR(&message); // all that it was set to report
        if (!original || !endpoint_from_socket(&source.any, &ends.source) ||
            !endpoint_from_socket((const struct sockaddr *)CMSG_DATA(original),
                                  &ends.destination)) {
            continue;
        }
        (endpoint_equals(&ends.destination, &name_server) ? look_up : pass_on)(worker->gateway,
                                                                               &ends, (size_t)size);
    }
    worker_wake(worker);
}

static void on_datagrams(struct watcher *watcher, uint32_t events) {
    (void)events;
    worker_wake(&CONTAINER_OF(watcher, struct datagram_entrance, watcher)->worker);
}

int datagrams_open(struct gateway *gateway, int fd, int raw_fd) {
    struct datagram_entrance *entrance = memory_zeroed(sizeof *entrance);
    *entrance = (struct datagram_entrance){.watcher = {on_datagrams},
                                           .worker = {.work = receive_some, .gateway = gateway},
                                           .fd = fd,
                                           .raw_fd = raw_fd,
                                           .next = gateway->datagram_entrances};
    gateway->datagram_entrances = entrance;
    return gateway_watch(gateway, fd, &entrance->watcher);
}

void datagrams_close(struct gateway *gateway) {
    for (struct datagram_flow *next, *flow = LIST_FIRST(&gateway->datagram_flows); flow;
         flow = next) {
        next = LIST_NEXT(flow, link);
        datagram_flow_free(flow);
    }
    for (size_t i = 0; gateway->counts[SUBJECT_LOOKUP] > 0; i++) {
        struct subject *subject = gateway->subjects[i];
        if (subject && subject->kind == SUBJECT_LOOKUP) {
            lookup_answer(gateway, CONTAINER_OF(subject, struct lookup, subject), NULL, 0);
        }
    }
    for (struct datagram_entrance *entrance; (entrance = gateway->datagram_entrances);) {
        gateway->datagram_entrances = entrance->next;
        gateway_close_watched(gateway, &entrance->fd);
        fd_close(&entrance->raw_fd);
        worker_retire(&entrance->worker);
        free(entrance);
    }
}
