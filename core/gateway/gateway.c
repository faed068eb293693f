#include "gateway/gateway.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "gateway/datagram.h"
#include "gateway/flow.h"

#include <sys/epoll.h>

enum { EVENTS_AT_ONCE = 256 };

static void run_due_workers(struct gateway *gateway) {
    // Those that become due meanwhile wait for the next turn, so that none can starve the loop.
    struct worker end = {0};
    TAILQ_INSERT_TAIL(&gateway->due, &end, link);
    for (struct worker *worker; (worker = TAILQ_FIRST(&gateway->due)) != &end;) {
        TAILQ_REMOVE(&gateway->due, worker, link);
        worker->due = false;
        worker->work(worker);
    }
    TAILQ_REMOVE(&gateway->due, &end, link);
    if (TAILQ_EMPTY(&gateway->due)) {
        uv_idle_stop(gateway->idle);
    }
}

static void on_idle(uv_idle_t *idle) {
    run_due_workers(idle->data);
}

static void on_events(uv_poll_t *poll, int status, int flags) {
    (void)status, (void)flags;
    struct gateway *gateway = poll->data;
    struct epoll_event events[EVENTS_AT_ONCE];
    int count = epoll_wait(gateway->epoll, events, EVENTS_AT_ONCE, 0);
    for (int i = 0; i < count; i++) {
        struct watcher *watcher = events[i].data.ptr;
        watcher->ready(watcher, events[i].events);
    }
    run_due_workers(gateway);
}

int gateway_init(struct gateway *gateway) {
    TAILQ_INIT(&gateway->due);
    STAILQ_INIT(&gateway->events);
    uv_poll_t *poll = memory_zeroed(sizeof *poll);
    gateway->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (gateway->epoll < 0 || uv_poll_init(task_loop(), poll, gateway->epoll) < 0) {
        fd_close(&gateway->epoll);
        free(poll);
        return -1;
    }
    gateway->poll = poll;
    gateway->idle = memory_zeroed(sizeof *gateway->idle);
    uv_idle_init(task_loop(), gateway->idle);
    gateway->poll->data = gateway->idle->data = gateway;
    uv_poll_start(poll, UV_READABLE, on_events);
    return 0;
}

void gateway_close(struct gateway *gateway) {
    if (!gateway->poll) {
        return;
    }
    entrances_close(gateway);
    datagrams_close(gateway);
    for (size_t i = 0; gateway->counts[SUBJECT_FLOW] > 0; i++) {
        if (gateway->subjects[i] && gateway->subjects[i]->kind == SUBJECT_FLOW) {
            flow_free(CONTAINER_OF(gateway->subjects[i], struct flow, subject), true);
        }
    }
    while (!STAILQ_EMPTY(&gateway->events)) {
        gateway_drop_event(gateway);
    }
    task_discard_handle(&gateway->poll);
    task_discard_handle(&gateway->idle);
    fd_close(&gateway->epoll);
    waitlist_wake(&gateway->listeners_for_events);
}

int gateway_watch(struct gateway *gateway, int fd, struct watcher *watcher) {
    struct epoll_event event = {EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, {.ptr = watcher}};
    return epoll_ctl(gateway->epoll, EPOLL_CTL_ADD, fd, &event);
}

void gateway_close_watched(struct gateway *gateway, int *fd) {
    if (*fd >= 0) {
        // Closing alone is not enough while a child that has yet to exec holds a copy.
        epoll_ctl(gateway->epoll, EPOLL_CTL_DEL, *fd, NULL);
        fd_close(fd);
    }
}

void gateway_tell(struct gateway *gateway, enum event_kind kind, int64_t id, const char *text) {
    size_t size = strlen(text) + 1;
    struct event *event = memory_zeroed(sizeof *event + size);
    event->kind = kind;
    event->id = id;
    memcpy(event->text, text, size);
    STAILQ_INSERT_TAIL(&gateway->events, event, link);
    waitlist_wake(&gateway->listeners_for_events);
}

void gateway_drop_event(struct gateway *gateway) {
    struct event *event = STAILQ_FIRST(&gateway->events);
    struct subject *subject = subject_find(gateway, event->id);
    if (subject && event_is_mishap(event->kind)) {
        flow_note_logged(CONTAINER_OF(subject, struct flow, subject));
    }
    STAILQ_REMOVE_HEAD(&gateway->events, link);
    free(event);
}

uint64_t gateway_now(void) {
    return uv_now(task_loop());
}

void worker_wake(struct worker *worker) {
    if (!worker->due) {
        worker->due = true;
        TAILQ_INSERT_TAIL(&worker->gateway->due, worker, link);
        uv_idle_start(worker->gateway->idle, on_idle);
    }
}

static void on_deadline(uv_timer_t *timer) {
    struct worker *worker = timer->data;
    worker->deadline = 0;
    worker_wake(worker);
}

void worker_wake_at(struct worker *worker, uint64_t time) {
    if (worker->deadline && worker->deadline <= time) {
        return;
    }
    if (!worker->timer) {
        worker->timer = memory_zeroed(sizeof *worker->timer);
        uv_timer_init(task_loop(), worker->timer);
        worker->timer->data = worker;
    }
    worker->deadline = time;
    uv_timer_start(worker->timer, on_deadline, time > gateway_now() ? time - gateway_now() : 0, 0);
}

void worker_retire(struct worker *worker) {
    if (worker->due) {
        TAILQ_REMOVE(&worker->gateway->due, worker, link);
    }
    task_discard_handle(&worker->timer);
}

static size_t slot_of(const struct gateway *gateway, int64_t id) {
    return (size_t)id % COUNT_OF(gateway->subjects);
}

void subject_add(struct gateway *gateway, struct subject *subject, enum subject_kind kind) {
    do {
        *subject = (struct subject){.kind = kind, .id = ++gateway->last_id};
    } while (gateway->subjects[slot_of(gateway, subject->id)]);
    gateway->subjects[slot_of(gateway, subject->id)] = subject;
    gateway->counts[kind]++;
}

void subject_remove(struct gateway *gateway, const struct subject *subject) {
    gateway->subjects[slot_of(gateway, subject->id)] = NULL;
    gateway->counts[subject->kind]--;
}

struct subject *subject_find(const struct gateway *gateway, int64_t id) {
    struct subject *subject = gateway->subjects[slot_of(gateway, id)];
    return subject && subject->id == id ? subject : NULL;
}
