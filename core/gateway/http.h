// HTTP between a client in the sandbox and its servers.
//
// Each peer has a codec, for HTTP/1 or HTTP/2, which reads into one message of an exchange and
// writes from the other. So every request is written anew, and any version can meet any other.
#pragma once

#include "gateway/dial.h"

enum { LARGEST_HEAD = 64 << 10 };

enum side { CLIENT, SERVER };

static inline enum side other_side(enum side side) {
    return side == CLIENT ? SERVER : CLIENT;
}

struct http_message {
    int status;
    char *reason;
    char *method;
    char *target;
    char *authority;
    char *upgrade;          // the protocol of an Upgrade field
    struct buffer fields;   // each name and value ends in a NUL; none is about the connection
    struct buffer trailers; // likewise
    struct buffer body;     // what is read but not yet written
    bool has_length;        // a Content-Length field is among `fields`
    bool bodiless;
    bool head_read;
    bool ended;
    bool head_written;
    bool end_written;
};

struct exchange {
    struct subject subject;
    struct flow *flow;
    struct http_message from[2]; // by side: the request, then the response
    struct peer *peers[2];
    int32_t streams[2];
    size_t unacknowledged[2]; // body bytes that count against the sender's HTTP/2 window
    struct route route;       // set from Lua's answer until a server is found
    bool asked;
    bool answered;
    bool server_closes;
    bool continue_due; // the server said 100
    bool upgraded;     // both bodies are now another protocol
    bool broken;       // one side left in the middle
    TAILQ_ENTRY(exchange) link;
};

struct codec {
    void (*open)(struct peer *peer);
    bool (*step)(struct peer *peer); // returns whether anything changed
    bool (*has_room)(const struct peer *peer);
    void (*attach)(struct peer *peer, struct exchange *exchange);
    void (*free)(struct peer *peer);
};

struct peer {
    struct flow *flow;
    enum side side;
    struct wire wire;
    struct dial dial;
    const struct codec *codec; // NULL until HTTP begins on it
    void *state;               // the codec's
    bool over;                 // set by the codec
    bool abrupt;
    bool closes;  // an HTTP/1 connection, after the exchange that is under way
    bool claimed; // by an exchange, while it is being dialled
    unsigned served;
    LIST_ENTRY(peer) link;
};

LIST_HEAD(peer_list, peer);

extern const struct codec http1_codec;
extern const struct codec http2_codec;

// http.c
void http_begin(struct flow *flow, bool http2);
bool http_step(struct flow *flow);
// Frees the flow's peers and exchanges, whether or not HTTP began.
void http_end(struct flow *flow, bool abrupt);
struct peer *peer_add_server(struct flow *flow, const struct route *route);
void peer_free(struct peer *peer, bool abrupt);

// exchange.c
struct exchange *exchange_new(struct peer *client); // NULL at the limit
void exchange_free(struct exchange *exchange);
// The peer on that side is done with it. If that is early, the other side hears of it.
void exchange_detach(struct exchange *exchange, enum side side);
// Answers in the server's place, with a line of text.
void exchange_respond(struct exchange *exchange, int status, const char *text);

// Takes a field as it was read. False where it makes the message malformed.
bool message_add_field(struct http_message *message, const char *name, const char *value);
void message_set_field(struct http_message *message, const char *name, const char *value);
void message_free(struct http_message *message);
void fields_append(struct buffer *fields, const char *name, const char *value);

struct field {
    const char *name;
    const char *value;
};

// Start with a zeroed `field`. False after the last.
bool fields_next(const struct buffer *fields, struct field *field);

// Replaces a text that is owned. `text` may be NULL.
void text_replace(char **owned, const char *text);
