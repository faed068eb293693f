// The guest's event loop: epoll and a list of deadlines. It never wakes without a cause.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/epoll.h>
#include <sys/queue.h>

struct watch {
    int fd;
    uint32_t events; // what is asked for now
    void (*ready)(struct watch *watch);
};

struct timer {
    int64_t deadline; // 0 while it is not set
    void (*fire)(struct timer *timer);
    LIST_ENTRY(timer) link;
};

int loop_init(void);

// For a fork of the guest: a loop with none of its parent's watches and timers.
int loop_start_afresh(void);

// Sleeps until something happens, and handles it.
void loop_turn(void);

// With no events the descriptor is left out altogether, so that a hang-up does not report either.
void watch_set(struct watch *watch, uint32_t events);
void watch_close(struct watch *watch);

void timer_start(struct timer *timer, int64_t delay_ms);
void timer_stop(struct timer *timer);

// While the clock is held no timer fires, and each keeps the time that it has left.
void timers_hold(bool held);

static inline bool timer_is_set(const struct timer *timer) {
    return timer->deadline != 0;
}
