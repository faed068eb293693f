// One request and its response, between libmicrohttpd and the Lua task that answers it.
//
// The library's callbacks only fill and empty buffers. Where they cannot go on they suspend the
// connection, and whatever the task does next resumes it.
#pragma once

#include "runtime/task.h"
#include "server/body.h"

// Each direction holds back its sender once this much is waiting.
enum { EXCHANGE_HIGH_WATER = 256 << 10 };

struct exchange {
    struct MHD_Connection *connection; // NULL once the library is done with the request
    const char *method;                // both are the connection's
    const char *path;
    bool *run_due; // the server's; the library has work to do
    bool suspended;
    bool surplus; // its connection is past the limit
    bool hung_up;
    bool closed; // Lua is done with it

    struct body body;
    bool awaits_consent; // the client may still be spared from sending its body
    size_t discarded;

    struct MHD_Response *response; // until it is queued
    unsigned status;               // 0 until there is a response
    struct buffer output;
    bool finished; // `output` holds the end of the response

    struct waitlist waiters;
    struct waitlist mourners; // wait only for the client to go
    STAILQ_ENTRY(exchange) next;
};

struct exchange *exchange_new(struct MHD_Connection *connection, const char *method,
                              const char *path, bool *run_due);

// The library's side: more of the request, its client leaving, and its end.
enum MHD_Result exchange_advance(struct exchange *exchange, const char *bytes, size_t *size);
void exchange_hang_up(struct exchange *exchange);
void exchange_complete(struct exchange *exchange);
ssize_t exchange_produce(void *context, uint64_t position, char *bytes, size_t size);

// Lua's side. Closing cuts off a response that is not finished. Whichever side ends last frees it.
void exchange_resume(struct exchange *exchange);
void exchange_close(struct exchange *exchange);

// Pushes a table that describes the request. Its field `exchange` owns the exchange.
int exchange_push(lua_State *L, struct exchange *exchange);
