#include "guest/loop.h"

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"

#include <limits.h>
#include <stdio.h>

static int poller = -1;
static LIST_HEAD(, timer) timers;
static struct epoll_event batch[64];
static int batch_size;
static int64_t held_at; // 0 while the timers run

int loop_init(void) {
    poller = epoll_create1(EPOLL_CLOEXEC);
    return poller;
}

int loop_start_afresh(void) {
    LIST_INIT(&timers);
    batch_size = 0;
    return loop_init();
}

void watch_set(struct watch *watch, uint32_t events) {
    if (watch->fd < 0 || watch->events == events) {
        return;
    }
    int operation = EPOLL_CTL_MOD;
    if (events == 0) {
        operation = EPOLL_CTL_DEL;
        // The watch may be freed before its turn in this batch comes.
        for (int i = 0; i < batch_size; i++) {
            if (batch[i].data.ptr == watch) {
                batch[i].data.ptr = NULL;
            }
        }
    } else if (watch->events == 0) {
        operation = EPOLL_CTL_ADD;
    }
    struct epoll_event event = {.events = events, .data.ptr = watch};
    if (epoll_ctl(poller, operation, watch->fd, &event) < 0) {
        perror("moonbox-guest: cannot watch a descriptor");
        _exit(EXIT_FAILURE);
    }
    watch->events = events;
}

void watch_close(struct watch *watch) {
    watch_set(watch, 0);
    fd_close(&watch->fd);
}

void timer_start(struct timer *timer, int64_t delay_ms) {
    timer_stop(timer);
    int64_t now = held_at ? held_at : clock_ms(CLOCK_MONOTONIC);
    timer->deadline = delay_ms < INT64_MAX - now ? now + delay_ms : INT64_MAX;
    LIST_INSERT_HEAD(&timers, timer, link);
}

void timer_stop(struct timer *timer) {
    if (timer_is_set(timer)) {
        LIST_REMOVE(timer, link);
        timer->deadline = 0;
    }
}

void timers_hold(bool held) {
    int64_t now = clock_ms(CLOCK_MONOTONIC);
    int64_t lost = held_at ? now - held_at : 0;
    struct timer *timer;
    LIST_FOREACH (timer, &timers, link) {
        timer->deadline += timer->deadline < INT64_MAX - lost ? lost : 0;
    }
    held_at = held ? now : 0;
}

static struct timer *earliest_timer(void) {
    struct timer *earliest = LIST_FIRST(&timers);
    struct timer *timer;
    LIST_FOREACH (timer, &timers, link) {
        if (timer->deadline < earliest->deadline) {
            earliest = timer;
        }
    }
    return earliest;
}

void loop_turn(void) {
    int64_t wait_ms = -1;
    struct timer *timer = held_at ? NULL : earliest_timer();
    if (timer) {
        wait_ms = timer->deadline - clock_ms(CLOCK_MONOTONIC);
        if (wait_ms <= 0) {
            timer_stop(timer);
            timer->fire(timer);
            return;
        }
    }
    batch_size =
        epoll_wait(poller, batch, COUNT_OF(batch), wait_ms < INT_MAX ? (int)wait_ms : INT_MAX);
    for (int i = 0; i < batch_size; i++) {
        struct watch *watch = batch[i].data.ptr;
        if (watch) {
            watch->ready(watch);
        }
    }
    batch_size = 0;
}
