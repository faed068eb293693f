#include "gateway/datagram.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "divert/divert.h"
#include "gateway/wire.h"

#include <sys/uio.h>

enum { MOST_HELD = 64 << 10, DATAGRAMS_AT_ONCE = 64 };
enum { IDLE_MS = 120000, DROPPED_MS = 5000 };

struct datagram_entrance {
    struct watcher watcher;
    struct worker worker;
    int fd;
    int raw_fd;
    struct datagram_entrance *next;
};

static uint8_t datagram[LARGEST_DATAGRAM];

static void reply(const struct datagram_ends *ends, const uint8_t *bytes, size_t size) {
    const struct datagram_entrance *entrance = ends->entrance;
    struct diverted_ends envelope = {ends->source, ends->destination};
    if (entrance->raw_fd >= 0) {
        diverted_reply(entrance->raw_fd, &envelope, bytes, size);
    } else {
        struct iovec parts[] = {{&envelope, sizeof envelope}, {(void *)bytes, size}};
        sendmsg(entrance->fd, &(struct msghdr){.msg_iov = parts, .msg_iovlen = COUNT_OF(parts)},
                MSG_NOSIGNAL);
    }
}

static ssize_t receive(const struct datagram_entrance *entrance, struct diverted_ends *envelope) {
    if (entrance->raw_fd >= 0) {
        return diverted_receive(entrance->fd, envelope, datagram, sizeof datagram);
    }
    struct iovec parts[] = {{envelope, sizeof *envelope}, {datagram, sizeof datagram}};
    ssize_t size = readv(entrance->fd, parts, COUNT_OF(parts));
    return size < (ssize_t)sizeof *envelope ? -1 : size - (ssize_t)sizeof *envelope;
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

static void datagram_flow_free(struct datagram_flow *flow) {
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
        flow->fd = socket_open_outward(address.any.sa_family, SOCK_DGRAM);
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
        struct diverted_ends envelope;
        ssize_t size = receive(entrance, &envelope);
        if (size < 0) {
            return;
        }
        struct datagram_ends ends = {entrance, envelope.source, envelope.destination};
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
