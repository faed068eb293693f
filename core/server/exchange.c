#include "server/exchange.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

// A client that is still sending does not see its refusal, so this much is read and thrown away
// before the connection is cut.
enum { MOST_DISCARDED = 64 << 20 };

static void suspend(struct exchange *exchange) {
    if (!exchange->suspended) {
        exchange->suspended = true;
        MHD_suspend_connection(exchange->connection);
    }
}

void exchange_resume(struct exchange *exchange) {
    if (exchange->suspended) {
        exchange->suspended = false;
        MHD_resume_connection(exchange->connection);
        *exchange->run_due = true;
    }
}

static const char *header(const struct exchange *exchange, const char *name) {
    return MHD_lookup_connection_value(exchange->connection, MHD_HEADER_KIND, name);
}

struct exchange *exchange_new(struct MHD_Connection *connection, const char *method,
                              const char *path, bool *run_due) {
    struct exchange *exchange = memory_zeroed(sizeof *exchange);
    exchange->connection = connection;
    exchange->method = method;
    exchange->path = path;
    exchange->run_due = run_due;
    const char *length = header(exchange, MHD_HTTP_HEADER_CONTENT_LENGTH);
    if (header(exchange, MHD_HTTP_HEADER_EXPECT) ||
        (length && strtoull(length, NULL, 10) > MOST_DISCARDED)) {
        exchange->awaits_consent = true;
        suspend(exchange);
    }
    return exchange;
}

static enum MHD_Result queue_response(struct exchange *exchange) {
    struct MHD_Response *response = exchange->response;
    exchange->response = NULL;
    enum MHD_Result result = MHD_queue_response(exchange->connection, exchange->status, response);
    MHD_destroy_response(response);
    return result;
}

static enum MHD_Result receive(struct exchange *exchange, const char *bytes, size_t size) {
    if (exchange->finished) {
        exchange->discarded += size;
        return exchange->discarded <= MOST_DISCARDED ? MHD_YES : MHD_NO;
    }
    buffer_append(&exchange->body.received, bytes, size);
    if (buffer_size(&exchange->body.received) >= EXCHANGE_HIGH_WATER) {
        suspend(exchange);
    }
    return MHD_YES;
}

static bool is_abandoned(const struct exchange *exchange) {
    return exchange->closed && !exchange->finished;
}

enum MHD_Result exchange_advance(struct exchange *exchange, const char *bytes, size_t *size) {
    size_t count = *size;
    *size = 0;
    if (is_abandoned(exchange)) {
        return MHD_NO;
    }
    waitlist_wake(&exchange->waiters);
    if (count > 0) {
        exchange->awaits_consent = false;
        return receive(exchange, bytes, count);
    }
    if (exchange->awaits_consent) { // the first call, repeated after its suspension
        exchange->awaits_consent = false;
        return exchange->response ? queue_response(exchange) : MHD_YES;
    }
    exchange->body.complete = true;
    if (exchange->response) {
        return queue_response(exchange);
    }
    suspend(exchange);
    return MHD_YES;
}

ssize_t exchange_produce(void *context, uint64_t position, char *bytes, size_t size) {
    (void)position;
    struct exchange *exchange = context;
    struct buffer *output = &exchange->output;
    if (is_abandoned(exchange)) {
        return MHD_CONTENT_READER_END_WITH_ERROR;
    }
    if (buffer_size(output) == 0) {
        if (exchange->finished) {
            return MHD_CONTENT_READER_END_OF_STREAM;
        }
        suspend(exchange);
        return 0;
    }
    size = size < buffer_size(output) ? size : buffer_size(output);
    memcpy(bytes, buffer_data(output), size);
    buffer_consume(output, size);
    if (buffer_size(output) == 0) {
        waitlist_wake(&exchange->waiters);
    }
    return (ssize_t)size;
}

void exchange_hang_up(struct exchange *exchange) {
    exchange->hung_up = true;
    waitlist_wake(&exchange->mourners);
}

static void free_if_done(struct exchange *exchange) {
    if (exchange->closed && !exchange->connection) {
        free(exchange);
    }
}

void exchange_complete(struct exchange *exchange) {
    body_free(&exchange->body);
    buffer_free(&exchange->output);
    if (exchange->response) {
        MHD_destroy_response(exchange->response);
        exchange->response = NULL;
    }
    exchange->connection = NULL;
    exchange->suspended = false;
    exchange_hang_up(exchange);
    waitlist_wake(&exchange->waiters);
    free_if_done(exchange);
}

void exchange_close(struct exchange *exchange) {
    exchange->closed = true;
    // The library may be waiting for the client.
    if (exchange->connection && is_abandoned(exchange)) {
        shutdown(MHD_get_connection_info(exchange->connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                     ->connect_fd,
                 SHUT_RDWR);
    }
    waitlist_wake(&exchange->waiters);
    waitlist_wake(&exchange->mourners);
    exchange_resume(exchange);
    free_if_done(exchange);
}
