#include "http/transfer.h"

#include "base/memory.h"
#include "http/client.h"
#include "http/tunnel.h"
#include "runtime/binding.h"

#include <string.h>

#define TRANSFER_CLASS "moonbox.HttpTransfer"

enum { BUFFER_STEP = 256 << 10, MOST_HEADER_BYTES = 256 << 10, MOST_HEADER_LINES = 1000 };
enum { STATUS_SWITCHING = 101, STATUS_OK = 200 };

static void finish(struct transfer *transfer, CURLcode result) {
    if (!transfer->done) {
        transfer->done = true;
        transfer->result = result;
        if (!transfer->is_tunnel) { // which would lose its connection
            client_remove(transfer->easy);
        }
        task_discard_handle(&transfer->idle_timer);
        waitlist_wake(&transfer->waiters);
    }
}

void transfer_on_done(CURL *easy, CURLcode result) {
    char *transfer;
    curl_easy_getinfo(easy, CURLINFO_PRIVATE, &transfer);
    finish((struct transfer *)transfer, result);
}

// libcurl sends a request again where a reused connection closes without an answer, though the
// server may have acted on it.
static int on_connected(void *data, char *peer, char *local, int peer_port, int local_port) {
    (void)peer, (void)local, (void)peer_port, (void)local_port;
    struct transfer *transfer = data;
    if (transfer->sent && !transfer->may_repeat) {
        transfer->problem = "the connection closed before an answer came";
        return CURL_PREREQFUNC_ABORT;
    }
    transfer->sent = true;
    return CURL_PREREQFUNC_OK;
}

static long status_of(const struct transfer *transfer) {
    long status = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_header(char *line, size_t one, size_t size, void *data) {
    (void)one;
    struct transfer *transfer = data;
    transfer->header_bytes += size;
    if (transfer->header_bytes > MOST_HEADER_BYTES ||
        ++transfer->header_lines > MOST_HEADER_LINES) {
        transfer->problem = "the response's headers are over the limit of 256 KiB or 1000 lines";
        return CURL_WRITEFUNC_ERROR;
    }
    long status = status_of(transfer);
    bool is_blank = size > 0 && (line[0] == '\r' || line[0] == '\n');
    if (is_blank && (status >= STATUS_OK || status == STATUS_SWITCHING)) {
        transfer->has_response = true;
        waitlist_wake(&transfer->waiters);
    }
    return size;
}

static size_t on_received(char *bytes, size_t one, size_t size, void *data) {
    (void)one;
    struct transfer *transfer = data;
    if (buffer_size(&transfer->received) >= BUFFER_STEP) {
        transfer->paused |= CURLPAUSE_RECV;
        return CURL_WRITEFUNC_PAUSE;
    }
    buffer_append(&transfer->received, bytes, size);
    waitlist_wake(&transfer->waiters);
    return size;
}

static size_t on_sending(char *bytes, size_t one, size_t room, void *data) {
    (void)one;
    struct transfer *transfer = data;
    size_t size = buffer_size(&transfer->unsent);
    if (size == 0) {
        transfer->paused |= transfer->unsent_ends ? 0 : CURLPAUSE_SEND;
        return transfer->unsent_ends ? 0 : CURL_READFUNC_PAUSE;
    }
    size = size < room ? size : room;
    memcpy(bytes, buffer_data(&transfer->unsent), size);
    buffer_consume(&transfer->unsent, size);
    if (buffer_size(&transfer->unsent) == 0) {
        waitlist_wake(&transfer->waiters);
    }
    return size;
}

static void resume(struct transfer *transfer, int direction) {
    if (!transfer->done && (transfer->paused & direction)) {
        transfer->paused &= ~direction;
        CURLcode result = curl_easy_pause(transfer->easy, transfer->paused);
        if (result != CURLE_OK) {
            finish(transfer, result);
        }
    }
}

static curl_off_t uploaded(const struct transfer *transfer) {
    curl_off_t size = 0;
    curl_easy_getinfo(transfer->easy, CURLINFO_SIZE_UPLOAD_T, &size);
    return size;
}

// Time in which this side is the slow one does not count.
static void on_idle(uv_timer_t *timer) {
    struct transfer *transfer = timer->data;
    if (transfer->paused || waitlist_is_empty(&transfer->waiters) ||
        uploaded(transfer) != transfer->uploaded) {
        transfer->uploaded = uploaded(transfer);
    } else {
        transfer->problem = "the server was silent for longer than idleTimeoutMs";
        finish(transfer, CURLE_OPERATION_TIMEDOUT);
    }
}

static int wait_for_change(lua_State *L, struct transfer *transfer, lua_CFunction retry) {
    if (transfer->idle_ms > 0) {
        transfer->uploaded = uploaded(transfer);
        uv_update_time(task_loop());
        uv_timer_start(transfer->idle_timer, on_idle, transfer->idle_ms, transfer->idle_ms);
    }
    return task_wait(L, &transfer->waiters, retry);
}

struct transfer *transfer_check(lua_State *L) {
    struct transfer *transfer = luaL_checkudata(L, 1, TRANSFER_CLASS);
    if (!transfer->easy) {
        failure_raise(L, "io_failed", "the response is closed");
    }
    return transfer;
}

static int l_response(lua_State *L) {
    struct transfer *transfer = transfer_check(L);
    if (!transfer->has_response) {
        return transfer->done ? transfer_raise(L, transfer)
                              : wait_for_change(L, transfer, l_response);
    }
    lua_pushinteger(L, status_of(transfer));
    lua_newtable(L);
    lua_Integer count = 0;
    for (struct curl_header *header = NULL;
         (header = curl_easy_nextheader(transfer->easy, CURLH_HEADER, -1, header));) {
        lua_pushstring(L, header->name);
        lua_rawseti(L, -2, ++count);
        lua_pushstring(L, header->value);
        lua_rawseti(L, -2, ++count);
    }
    return 2;
}

static int l_read(lua_State *L) {
    struct transfer *transfer = transfer_check(L);
    lua_Integer most = luaL_optinteger(L, 2, LUA_MAXINTEGER);
    luaL_argcheck(L, most > 0, 2, "must be positive");
    struct buffer *received = &transfer->received;
    if (buffer_size(received) == 0) {
        resume(transfer, CURLPAUSE_RECV);
    }
    size_t size = buffer_size(received) < (size_t)most ? buffer_size(received) : (size_t)most;
    if (size > 0) {
        lua_pushlstring(L, buffer_data(received), size);
        buffer_consume(received, size);
        return 1;
    }
    if (!transfer->done) {
        return wait_for_change(L, transfer, l_read);
    }
    lua_pushnil(L);
    return transfer->result == CURLE_OK ? 1 : transfer_raise(L, transfer);
}

// The third argument counts what is taken so far.
static int l_write(lua_State *L) {
    struct transfer *transfer = transfer_check(L);
    size_t size;
    const char *bytes = luaL_checklstring(L, 2, &size);
    for (size_t taken = (size_t)luaL_optinteger(L, 3, 0); taken < size && !transfer->done;) {
        if (buffer_size(&transfer->unsent) >= BUFFER_STEP) {
            lua_settop(L, 2);
            lua_pushinteger(L, (lua_Integer)taken);
            return wait_for_change(L, transfer, l_write);
        }
        size_t step = size - taken < BUFFER_STEP ? size - taken : BUFFER_STEP;
        buffer_append(&transfer->unsent, bytes + taken, step);
        taken += step;
        resume(transfer, CURLPAUSE_SEND);
    }
    lua_pushboolean(L, !transfer->done);
    return 1;
}

static int l_finish(lua_State *L) {
    struct transfer *transfer = transfer_check(L);
    transfer->unsent_ends = true;
    resume(transfer, CURLPAUSE_SEND);
    return 0;
}

static int l_close(lua_State *L) {
    struct transfer *transfer = luaL_checkudata(L, 1, TRANSFER_CLASS);
    if (transfer->easy) {
        finish(transfer, CURLE_ABORTED_BY_CALLBACK);
        task_discard_handle(&transfer->poll);
        waitlist_wake(&transfer->waiters);
        curl_easy_cleanup(transfer->easy);
        transfer->easy = NULL;
        curl_slist_free_all(transfer->headers);
        curl_slist_free_all(transfer->detour);
        buffer_free(&transfer->received);
        buffer_free(&transfer->unsent);
    }
    return 0;
}

struct transfer *transfer_push(lua_State *L, int pinned) {
    static const luaL_Reg methods[] = {{"response", l_response},
                                       {"read", l_read},
                                       {"write", l_write},
                                       {"finish", l_finish},
                                       {"receive", l_tunnel_receive},
                                       {"send", l_tunnel_send},
                                       {"close", l_close},
                                       {0}};
    struct transfer *transfer = binding_new(L, TRANSFER_CLASS, sizeof *transfer, 1, methods);
    lua_pushvalue(L, pinned);
    lua_setiuservalue(L, -2, 1);
    CURL *easy = transfer->easy = curl_easy_init();
    if (!easy) {
        failure_raise(L, "unavailable", "cannot start libcurl");
    }
    transfer->idle_timer = memory_zeroed(sizeof *transfer->idle_timer);
    uv_timer_init(task_loop(), transfer->idle_timer);
    transfer->idle_timer->data = transfer;
    curl_easy_setopt(easy, CURLOPT_PRIVATE, transfer);
    curl_easy_setopt(easy, CURLOPT_ERRORBUFFER, transfer->detail);
    curl_easy_setopt(easy, CURLOPT_BUFFERSIZE, (long)BUFFER_STEP);
    curl_easy_setopt(easy, CURLOPT_UPLOAD_BUFFERSIZE, (long)BUFFER_STEP);
    curl_easy_setopt(easy, CURLOPT_PREREQFUNCTION, on_connected);
    curl_easy_setopt(easy, CURLOPT_PREREQDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(easy, CURLOPT_HEADERDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, on_received);
    curl_easy_setopt(easy, CURLOPT_WRITEDATA, transfer);
    curl_easy_setopt(easy, CURLOPT_READFUNCTION, on_sending);
    curl_easy_setopt(easy, CURLOPT_READDATA, transfer);
    return transfer;
}
