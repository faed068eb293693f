#include "http/tunnel.h"

#include "base/memory.h"
#include "http/transfer.h"
#include "runtime/binding.h"

#include <stdlib.h>

enum { LARGEST_CHUNK = 64 << 10 };

// Reading TLS may need to write, and the other way round, so all waiters try again.
static void on_ready(uv_poll_t *poll, int status, int events) {
    (void)status, (void)events;
    struct transfer *transfer = poll->data;
    transfer->awaited = 0;
    uv_poll_stop(poll);
    waitlist_wake(&transfer->waiters);
}

static int wait_for_socket(lua_State *L, struct transfer *transfer, int event,
                           lua_CFunction retry) {
    if (!transfer->poll) {
        curl_socket_t fd = CURL_SOCKET_BAD;
        curl_easy_getinfo(transfer->easy, CURLINFO_ACTIVESOCKET, &fd);
        uv_poll_t *poll = memory_zeroed(sizeof *poll);
        if (uv_poll_init(task_loop(), poll, fd) < 0) {
            free(poll);
            return failure_raise(L, "unavailable", "the connection is gone");
        }
        poll->data = transfer;
        transfer->poll = poll;
    }
    transfer->awaited |= event;
    uv_poll_start(transfer->poll, transfer->awaited, on_ready);
    return task_wait(L, &transfer->waiters, retry);
}

static int raise_result(lua_State *L, struct transfer *transfer, CURLcode result) {
    transfer->result = result;
    return transfer_raise(L, transfer);
}

int l_tunnel_receive(lua_State *L) {
    struct transfer *transfer = transfer_check(L);
    if (!transfer->done || transfer->result != CURLE_OK) {
        return transfer->done ? transfer_raise(L, transfer)
                              : task_wait(L, &transfer->waiters, l_tunnel_receive);
    }
    char bytes[LARGEST_CHUNK];
    size_t size = 0;
    CURLcode result = curl_easy_recv(transfer->easy, bytes, sizeof bytes, &size);
    if (result == CURLE_AGAIN) {
        return wait_for_socket(L, transfer, UV_READABLE, l_tunnel_receive);
    }
    if (result != CURLE_OK) {
        return raise_result(L, transfer, result);
    }
    lua_pushlstring(L, bytes, size);
    return size > 0;
}

// The third argument counts what is sent so far.
int l_tunnel_send(lua_State *L) {
    struct transfer *transfer = transfer_check(L);
    if (!transfer->done || transfer->result != CURLE_OK) {
        return transfer->done ? transfer_raise(L, transfer)
                              : task_wait(L, &transfer->waiters, l_tunnel_send);
    }
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    for (size_t sent = (size_t)luaL_optinteger(L, 3, 0), count; sent < size; sent += count) {
        CURLcode result = curl_easy_send(transfer->easy, bytes + sent, size - sent, &count);
        if (result == CURLE_AGAIN) {
            lua_settop(L, 2);
            lua_pushinteger(L, (lua_Integer)sent);
            return wait_for_socket(L, transfer, UV_WRITABLE, l_tunnel_send);
        }
        if (result != CURLE_OK) {
            return raise_result(L, transfer, result);
        }
    }
    return 0;
}
