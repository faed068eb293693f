// One request and its response, with a bounded buffer in each direction.
#pragma once

#include "base/buffer.h"
#include "runtime/task.h"

#include <curl/curl.h>

struct transfer {
    CURL *easy; // NULL once closed
    struct curl_slist *headers;
    bool may_repeat;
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

    CURLcode result;
    const char *problem; // in the place of libcurl's words
    char detail[CURL_ERROR_SIZE];
};

// Pushes a transfer that owns a new `easy`. It keeps the value at `pinned` alive.
struct transfer *transfer_push(lua_State *L, int pinned);

void transfer_on_done(CURL *easy, CURLcode result);

// Raises the failure of a transfer that is done. It holds nothing of the URL's path or of a header.
int transfer_raise(lua_State *L, const struct transfer *transfer);
