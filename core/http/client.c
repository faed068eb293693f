#include "http/client.h"

#include "base/memory.h"
#include "runtime/binding.h"
#include "runtime/task.h"

#include <stdlib.h>

#define CLIENT_CLASS "moonbox.HttpClient"

enum { MOST_IDLE_CONNECTIONS = 64 };

struct watch {
    uv_poll_t poll; // first, so that discarding the handle frees the watch
    curl_socket_t fd;
};

static CURLM *multi;
static uv_timer_t *timer;
static void (*report_done)(CURL *easy, CURLcode result);

static void advance(curl_socket_t fd, int events) {
    int count;
    curl_multi_socket_action(multi, fd, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(multi, &count));) {
        report_done(message->easy_handle, message->data.result);
    }
}

static void on_ready(uv_poll_t *poll, int status, int events) {
    // After an error libcurl still reads, and so finds the answer that came first, or the cause.
    events = status < 0 ? UV_READABLE | UV_WRITABLE : events;
    advance(((struct watch *)poll)->fd, (events & UV_READABLE ? CURL_CSELECT_IN : 0) |
                                            (events & UV_WRITABLE ? CURL_CSELECT_OUT : 0));
}

static void on_timeout(uv_timer_t *handle) {
    (void)handle;
    advance(CURL_SOCKET_TIMEOUT, 0);
}

static int watch_socket(CURL *easy, curl_socket_t fd, int what, void *unused, void *assigned) {
    (void)easy, (void)unused;
    struct watch *watch = assigned;
    if (what == CURL_POLL_REMOVE) {
        task_discard_handle(&watch);
        return 0;
    }
    if (!watch) {
        watch = memory_zeroed(sizeof *watch);
        watch->fd = fd;
        if (uv_poll_init(task_loop(), &watch->poll, fd) < 0) {
            free(watch);
            return -1;
        }
        curl_multi_assign(multi, fd, watch);
    }
    int events = (what & CURL_POLL_IN ? UV_READABLE : 0) | (what & CURL_POLL_OUT ? UV_WRITABLE : 0);
    return uv_poll_start(&watch->poll, events, on_ready) < 0 ? -1 : 0;
}

static int set_timer(CURLM *handle, long ms, void *unused) {
    (void)handle, (void)unused;
    if (ms < 0) {
        uv_timer_stop(timer);
    } else {
        uv_update_time(task_loop());
        // libuv rounds down, and libcurl would not ask again after a call that came too early.
        uv_timer_start(timer, on_timeout, ms > 0 ? (uint64_t)ms + 1 : 0, 0);
    }
    return 0;
}

// Lua finalizes the newest objects first, so every transfer is gone by now.
static int l_collect(lua_State *L) {
    (void)L;
    curl_multi_cleanup(multi);
    multi = NULL;
    task_discard_handle(&timer);
    return 0;
}

void client_open(lua_State *L, void (*on_done)(CURL *easy, CURLcode result)) {
    static const luaL_Reg methods[] = {{"__gc", l_collect}, {0}};
    if (multi) {
        return;
    }
    if (curl_global_init(CURL_GLOBAL_DEFAULT) != CURLE_OK || !(multi = curl_multi_init())) {
        failure_raise(L, "unavailable", "cannot start libcurl");
    }
    binding_new(L, CLIENT_CLASS, 0, 0, methods);
    luaL_ref(L, LUA_REGISTRYINDEX);
    report_done = on_done;
    timer = memory_zeroed(sizeof *timer);
    uv_timer_init(task_loop(), timer);
    curl_multi_setopt(multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(multi, CURLMOPT_MAXCONNECTS, (long)MOST_IDLE_CONNECTIONS);
}

CURLMcode client_add(CURL *easy) {
    return curl_multi_add_handle(multi, easy);
}

void client_remove(CURL *easy) {
    curl_multi_remove_handle(multi, easy);
}
