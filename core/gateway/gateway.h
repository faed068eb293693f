// The gateway carries a sandbox's connections, and decides nothing. Each connection, look-up and
// HTTP request becomes a question for Lua, and waits for the answer.
//
// All of its sockets are edge-triggered in one epoll, which is one handle of the event loop. An
// event only sets flags and marks a worker as due; reading, writing and freeing happen in `work`.
#pragma once

#include "base/buffer.h"
#include "base/endpoint.h"
#include "runtime/task.h"
#include "tls/engine.h"

enum {
    MOST_FLOWS = 4096,     // TCP connections
    MOST_EXCHANGES = 2048, // HTTP requests under way
    MOST_DATAGRAM_FLOWS = 1024,
    MOST_LOOKUPS = 1024,
    MOST_SUBJECTS = MOST_FLOWS + MOST_EXCHANGES + MOST_DATAGRAM_FLOWS + MOST_LOOKUPS,
};

struct watcher {
    void (*ready)(struct watcher *watcher, uint32_t events);
};

struct worker {
    void (*work)(struct worker *worker);
    bool due;
    uv_timer_t *timer;
    uint64_t deadline; // 0 while the timer is not set
    struct gateway *gateway;
    TAILQ_ENTRY(worker) link;
};

enum subject_kind { SUBJECT_FLOW, SUBJECT_EXCHANGE, SUBJECT_DATAGRAMS, SUBJECT_LOOKUP };

// What Lua is asked about. Its id is never used again, so a late answer finds nothing.
struct subject {
    enum subject_kind kind;
    int64_t id;
};

enum event_kind {
    EVENT_CONNECTION,
    EVENT_VISITOR, // a connection from the host to an exposed port
    EVENT_SERVER_NAME,
    EVENT_REQUEST,
    EVENT_DATAGRAM,
    EVENT_LOOKUP,
    EVENT_REFUSED, // these three need no answer
    EVENT_FAILED,
    EVENT_CLOSED,
};

static inline bool event_is_mishap(enum event_kind kind) {
    return kind == EVENT_REFUSED || kind == EVENT_FAILED;
}

struct event {
    STAILQ_ENTRY(event) link;
    enum event_kind kind;
    int64_t id;
    char text[];
};

struct gateway {
    int epoll;
    uv_poll_t *poll;
    uv_idle_t *idle;
    TAILQ_HEAD(, worker) due;
    STAILQ_HEAD(, event) events;
    struct waitlist listeners_for_events;
    const struct tls_engine *tls; // NULL until a policy needs it
    struct entrance *entrances;
    struct datagram_entrance *datagram_entrances;
    LIST_HEAD(, datagram_flow) datagram_flows;
    size_t counts[SUBJECT_LOOKUP + 1];
    int64_t last_id;
    struct subject *subjects[2 * MOST_SUBJECTS]; // by id, modulo the size
};

// gateway.c
int gateway_init(struct gateway *gateway);
void gateway_close(struct gateway *gateway);
int gateway_watch(struct gateway *gateway, int fd, struct watcher *watcher);
void gateway_close_watched(struct gateway *gateway, int *fd);
void gateway_tell(struct gateway *gateway, enum event_kind kind, int64_t id, const char *text);
// For the first of `events`, once Lua has it.
void gateway_drop_event(struct gateway *gateway);
uint64_t gateway_now(void);

void worker_wake(struct worker *worker);
// Of several times, the earliest holds; the worker asks again for the later ones.
void worker_wake_at(struct worker *worker, uint64_t time);
void worker_retire(struct worker *worker);

// The caller keeps to the limit of its kind, in `counts`.
void subject_add(struct gateway *gateway, struct subject *subject, enum subject_kind kind);
void subject_remove(struct gateway *gateway, const struct subject *subject);
struct subject *subject_find(const struct gateway *gateway, int64_t id);

// entrance.c
// Takes a listening socket. With a `port` its connections are visitors for that port of the
// sandbox; with 0 they come from the sandbox, and their own address is where they want to go.
int entrance_open(struct gateway *gateway, int fd, uint16_t port);
void entrances_close(struct gateway *gateway);
