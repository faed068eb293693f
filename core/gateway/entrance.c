// Listening sockets.
#include "base/cleanup.h"
#include "base/memory.h"
#include "gateway/flow.h"

enum { ACCEPTS_AT_ONCE = 64, ACCEPT_AGAIN_MS = 20 };

struct entrance {
    struct watcher watcher;
    struct worker worker;
    int fd;
    uint16_t port;
    struct entrance *next;
};

static void on_ready(struct watcher *watcher, uint32_t events) {
    (void)events;
    worker_wake(&CONTAINER_OF(watcher, struct entrance, watcher)->worker);
}

static void accept_some(struct worker *worker) {
    const struct entrance *entrance = CONTAINER_OF(worker, struct entrance, worker);
    for (int i = 0; i < ACCEPTS_AT_ONCE; i++) {
        bool is_full = worker->gateway->counts[SUBJECT_FLOW] >= MOST_FLOWS;
        int fd = is_full ? -1 : accept4(entrance->fd, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd < 0) {
            if (is_full || errno != EAGAIN) { // the rest wait in the kernel's queue
                worker_wake_at(worker, gateway_now() + ACCEPT_AGAIN_MS);
            }
            return;
        }
        flow_open(worker->gateway, fd, entrance->port);
    }
    worker_wake(worker);
}

int entrance_open(struct gateway *gateway, int fd, uint16_t port) {
    struct entrance *entrance = memory_zeroed(sizeof *entrance);
    *entrance = (struct entrance){.watcher = {on_ready},
                                  .worker = {.work = accept_some, .gateway = gateway},
                                  .fd = fd,
                                  .port = port,
                                  .next = gateway->entrances};
    gateway->entrances = entrance;
    socket_send_promptly(fd); // its connections inherit this
    return gateway_watch(gateway, fd, &entrance->watcher);
}

void entrances_close(struct gateway *gateway) {
    for (struct entrance *entrance; (entrance = gateway->entrances);) {
        gateway->entrances = entrance->next;
        gateway_close_watched(gateway, &entrance->fd);
        worker_retire(&entrance->worker);
        free(entrance);
    }
}
