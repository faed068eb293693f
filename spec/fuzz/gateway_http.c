// Plays a client and a server to the gateway. The input is cut at each "\n==\n", and the pieces are
// sent by the two in turn. An HTTP/1 server must get well-formed requests, each of which was asked
// about.
//
// sources: core/gateway/gateway.c core/gateway/entrance.c core/gateway/datagram.c
// sources: core/gateway/flow.c core/gateway/sniff.c core/gateway/relay.c core/gateway/wire.c
// sources: core/gateway/dial.c core/gateway/http.c core/gateway/exchange.c
// sources: core/gateway/http1.c core/gateway/http1_read.c core/gateway/http2.c
// libraries: runtime divert llhttp gateway_nghttp2
#include "base/cleanup.h"
#include "base/memory.h"
#include "gateway/flow.h"

#include <llhttp.h>
#include <signal.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct gateway gateway;
static const struct route route = {.key = "server"};

struct trial {
    int ends[2]; // by side
    bool server_speaks_http2;
    bool has_server;
    llhttp_t server_parser;
    int asked;
};

static void require(bool condition) {
    if (!condition) {
        abort();
    }
}

static int on_request(llhttp_t *parser) {
    struct trial *trial = parser->data;
    require(trial->asked-- > 0);
    return 0;
}

static int connected_pair(int *other) {
    int ends[2];
    require(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends) == 0);
    *other = ends[1];
    return ends[0];
}

static void add_server(struct trial *trial, struct flow *flow) {
    struct peer *server = peer_add_server(flow, &route);
    wire_open(&server->wire, &flow->worker, connected_pair(&trial->ends[SERVER]));
    trial->has_server = true;
    trial->server_speaks_http2 &= flow->client.codec == &http2_codec;
    server->dial.state = DIAL_DONE;
    server->codec = trial->server_speaks_http2 ? &http2_codec : &http1_codec;
    server->codec->open(server);
}

static void answer(struct trial *trial, const struct event *event) {
    struct subject *subject = subject_find(&gateway, event->id);
    if (subject && event->kind == EVENT_VISITOR) {
        flow_admit(CONTAINER_OF(subject, struct flow, subject), "a", SCRUTINY_HTTP_ONLY, &route, 0);
    } else if (subject && event->kind == EVENT_REQUEST) {
        struct exchange *exchange = CONTAINER_OF(subject, struct exchange, subject);
        const struct http_message *request = &exchange->from[CLIENT];
        worker_wake(&exchange->flow->worker);
        if (!request->target || request->target[0] != '/' || !strcmp(request->method, "CONNECT")) {
            exchange_respond(exchange, 400, "refused"); // as the keeper does
            return;
        }
        if (!trial->has_server) {
            add_server(trial, exchange->flow);
        }
        trial->asked++;
        route_copy(&exchange->route, &route);
    }
}

static void drain(struct trial *trial, enum side side) {
    static char bytes[1 << 16];
    for (ssize_t size; (size = read(trial->ends[side], bytes, sizeof bytes)) > 0;) {
        if (side == SERVER && !trial->server_speaks_http2) {
            llhttp_errno_t result = llhttp_execute(&trial->server_parser, bytes, (size_t)size);
            // HTTP/2 has methods and paths that llhttp does not know.
            require(result == HPE_OK || result == HPE_PAUSED_UPGRADE ||
                    result == HPE_INVALID_METHOD || result == HPE_INVALID_URL ||
                    result == HPE_INVALID_CONSTANT);
        }
    }
}

static void settle(struct trial *trial) {
    for (int quiet_turns = 0; quiet_turns < 2;) {
        uv_run(task_loop(), UV_RUN_NOWAIT);
        bool is_quiet = STAILQ_EMPTY(&gateway.events) && TAILQ_EMPTY(&gateway.due);
        quiet_turns = is_quiet ? quiet_turns + 1 : 0;
        for (struct event *event; (event = STAILQ_FIRST(&gateway.events));) {
            answer(trial, event);
            gateway_drop_event(&gateway);
        }
        drain(trial, CLIENT);
        drain(trial, SERVER);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const llhttp_settings_t settings = {.on_message_begin = on_request};
    static const char cut[] = "\n==\n";
    if (!gateway.poll) {
        signal(SIGPIPE, SIG_IGN);
        require(uv_loop_init(task_loop()) == 0 && gateway_init(&gateway) == 0);
    }
    struct trial trial = {.ends = {-1, -1}, .server_speaks_http2 = !memmem(data, size, "/1.", 3)};
    llhttp_init(&trial.server_parser, HTTP_REQUEST, &settings);
    trial.server_parser.data = &trial;
    flow_open(&gateway, connected_pair(&trial.ends[CLIENT]), 1);
    for (enum side side = CLIENT; size > 0; side = other_side(side)) {
        const uint8_t *end = memmem(data, size, cut, strlen(cut));
        size_t piece = end ? (size_t)(end - data) : size;
        send(trial.ends[side], data, piece, 0);
        settle(&trial);
        piece += end ? strlen(cut) : 0;
        data += piece;
        size -= piece;
    }
    // Once both have left, nothing may stay behind.
    for (enum side side = CLIENT; side <= SERVER; side++) {
        fd_close(&trial.ends[side]);
        settle(&trial);
    }
    fd_close(&trial.ends[SERVER]);
    settle(&trial);
    require(gateway.counts[SUBJECT_FLOW] == 0 && gateway.counts[SUBJECT_EXCHANGE] == 0);
    return 0;
}
