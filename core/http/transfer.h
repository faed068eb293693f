// One request and its response, with a bounded buffer in each direction.
#pragma once

#include "base/buffer.h"
#include "runtime/task.h"

#include <curl/curl.h>

struct transfer {
    CURL *easy; // NULL once closed
    struct curl_slist *headers;
    struct curl_slist *detour;
    bool may_repeat;
    bool is_tunnel;   // it is done once it has connected
    uint64_t idle_ms; // 0 for no limit

    bool sent;
    bool has_response;
    bool done;
    int paused; // CURLPAUSE_ bits
    size_t header_bytes;
    size_t header_lines;
    struct buffer received;
    struct buffer unsent;
    bool unsent_ends;
    struct waitlist waiters;
    uv_timer_t *idle_timer;
    curl_off_t uploaded; // when the timer was set
    uv_poll_t *poll;     // of a tunnel
    int awaited;

    CURLcode result;
    const char *problem; // in the place of libcurl's words
    char detail[CURL_ERROR_SIZE];
};

// Pushes a transfer that owns a new `easy`. It keeps the value at `pinned` alive.
struct transfer *transfer_push(lua_State *L, int pinned);

// The first argument. Raises for a transfer that is closed.
struct transfer *transfer_check(lua_State *L);

void transfer_on_done(CURL *easy, CURLcode result);

// Raises the failure of a transfer that is done. It holds nothing of the URL's path or of a header.
int transfer_raise(lua_State *L, const struct transfer *transfer);
