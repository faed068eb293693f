// Questions as Lua tables, and the answers to them.
#include "base/memory.h"
#include "gateway/binding.h"
#include "gateway/datagram.h"
#include "gateway/flow.h"
#include "runtime/stream.h"

static void set_endpoint(lua_State *L, const struct endpoint *endpoint) {
    lua_pushlstring(L, (const char *)&endpoint->address, sizeof endpoint->address);
    lua_setfield(L, -2, "address");
    binding_set_integer(L, "port", endpoint->port);
}

static void set_request(lua_State *L, const struct exchange *exchange) {
    const struct http_message *request = &exchange->from[CLIENT];
    const struct peer *client = &exchange->flow->client;
    binding_set_integer(L, "flow", exchange->flow->subject.id);
    binding_set_text(L, "method", request->method);
    binding_set_text(L, "target", request->target);
    binding_set_text(L, "authority", request->authority);
    binding_set_flag(L, "secure", client->wire.tls != NULL);
    binding_set_flag(L, "http2", client->codec == &http2_codec);
    lua_newtable(L);
    lua_Integer count = 0;
    for (struct field field = {0}; fields_next(&request->fields, &field);) {
        lua_pushstring(L, field.name);
        lua_rawseti(L, -2, ++count);
        lua_pushstring(L, field.value);
        lua_rawseti(L, -2, ++count);
    }
    lua_setfield(L, -2, "fields");
}

bool question_push(lua_State *L, const struct gateway *gateway, const struct event *event) {
    static const char *const kinds[] = {"connection", "visitor",  "serverName",
                                        "request",    "datagram", "lookup",
                                        "refused",    "failed",   "closed"};
    struct subject *subject = subject_find(gateway, event->id);
    if (!subject && event->kind < EVENT_REFUSED) {
        return false;
    }
    lua_createtable(L, 0, event->kind == EVENT_REQUEST ? 10 : 5);
    binding_set_text(L, "kind", kinds[event->kind]);
    binding_set_integer(L, "id", event->id);
    binding_set_text(L, "text", event->text);
    switch (event->kind) {
    case EVENT_CONNECTION:
    case EVENT_VISITOR:
        set_endpoint(L, &CONTAINER_OF(subject, struct flow, subject)->destination);
        break;
    case EVENT_DATAGRAM:
        set_endpoint(L, &CONTAINER_OF(subject, struct datagram_flow, subject)->ends.destination);
        break;
    case EVENT_LOOKUP:
        binding_set_integer(L, "type", CONTAINER_OF(subject, struct lookup, subject)->query.type);
        break;
    case EVENT_REQUEST: set_request(L, CONTAINER_OF(subject, struct exchange, subject)); break;
    default: break;
    }
    return true;
}

// Bytes that live as long as the table at `index`. NULL where absent.
static const char *bytes_field(lua_State *L, int index, const char *key, size_t *size) {
    *size = 0;
    const char *bytes =
        lua_getfield(L, index, key) == LUA_TSTRING ? lua_tolstring(L, -1, size) : NULL;
    lua_pop(L, 1);
    return bytes;
}

// Its texts are borrowed from the answer.
static struct route read_route(lua_State *L, int answer) {
    struct route route = {0};
    if (lua_getfield(L, answer, "route") == LUA_TTABLE) {
        size_t size;
        const char *addresses = bytes_field(L, -1, "addresses", &size);
        size = size < sizeof route.addresses ? size : sizeof route.addresses;
        if (addresses) {
            memcpy(route.addresses, addresses, size);
        }
        route.address_count = size / sizeof *route.addresses;
        route.port = (uint16_t)binding_integer_field(L, -1, "port", 0);
        route.key = (char *)binding_text_field(L, -1, "key");
        route.tunnel = (char *)binding_text_field(L, -1, "tunnel");
        route.tls = (char *)binding_text_field(L, -1, "tls");
        route.http2 = binding_flag_field(L, -1, "http2");
    }
    lua_pop(L, 1);
    return route;
}

static void answer_flow(lua_State *L, struct flow *flow, int index) {
    static const char *const levels[] = {"none", "names", "open", "httpOnly", NULL};
    if (!lua_istable(L, index)) {
        flow_cut(flow);
    } else if (flow->state == FLOW_ASKING_NAME) {
        flow_admit_name(flow);
    } else if (flow->state == FLOW_ASKING && lua_getfield(L, index, "stream") != LUA_TNIL) {
        flow_admit_visitor(flow, stream_take_fd(stream_check(L, -1)));
    } else if (flow->state == FLOW_ASKING) {
        struct route route = read_route(L, index);
        const char *host = binding_text_field(L, index, "host");
        lua_Integer delay = binding_integer_field(L, index, "dialDelayMs", 0);
        lua_getfield(L, index, "scrutiny");
        flow_admit(flow, host ? host : "", luaL_checkoption(L, -1, NULL, levels), &route,
                   (uint64_t)delay);
    } else if (flow->scrutiny == SCRUTINY_NONE) {
        flow_check_names(flow);
    }
}

static void change_request(lua_State *L, struct http_message *request, int index) {
    text_replace(&request->target, binding_text_field(L, index, "target"));
    text_replace(&request->authority, binding_text_field(L, index, "authority"));
    if (lua_getfield(L, index, "fields") == LUA_TTABLE) {
        char **texts = binding_push_strings(L, -1);
        for (; texts[0] && texts[1]; texts += 2) {
            message_set_field(request, texts[0], texts[1]);
        }
    }
}

static void answer_request(lua_State *L, struct exchange *exchange, int index) {
    if (exchange->answered) {
        return;
    }
    worker_wake(&exchange->flow->worker);
    bool is_table = lua_istable(L, index);
    struct route route = is_table ? read_route(L, index) : (struct route){0};
    if (route.key && binding_text_field(L, index, "target")) {
        change_request(L, &exchange->from[CLIENT], index);
        route_copy(&exchange->route, &route);
        exchange->answered = true;
    } else {
        const char *text = is_table ? binding_text_field(L, index, "text") : NULL;
        exchange_respond(exchange,
                         is_table ? (int)binding_integer_field(L, index, "status", 403) : 503,
                         text ? text : "the gateway cannot take the request");
    }
}

static void answer_datagrams(lua_State *L, struct datagram_flow *flow, int index) {
    struct route route = lua_istable(L, index) ? read_route(L, index) : (struct route){0};
    bool passes = flow->state == DATAGRAMS_ASKING && route.address_count > 0;
    datagram_flow_answer(flow, passes ? &(struct endpoint){route.addresses[0], route.port} : NULL);
}

static void answer_lookup(lua_State *L, struct gateway *gateway, struct lookup *lookup, int index) {
    uint8_t made[DNS_MESSAGE_SIZE];
    size_t size = 0;
    bool is_table = lua_istable(L, index);
    const char *bytes = is_table ? bytes_field(L, index, "reply", &size) : NULL;
    if (bytes) {
        lookup_answer(gateway, lookup, (const uint8_t *)bytes, size);
        return;
    }
    struct in6_addr address;
    bytes = is_table ? bytes_field(L, index, "address", &size) : NULL;
    bool has_address = bytes && size == sizeof address;
    if (has_address) {
        memcpy(&address, bytes, size);
    }
    enum dns_status status = has_address                                          ? DNS_FOUND
                             : is_table && binding_flag_field(L, index, "absent") ? DNS_NO_SUCH_NAME
                                                                                  : DNS_FAILED;
    size = dns_reply(&lookup->query, status, has_address ? &address : NULL, made);
    lookup_answer(gateway, lookup, made, size);
}

void question_answer(lua_State *L, struct gateway *gateway, struct subject *subject, int index) {
    switch (subject->kind) {
    case SUBJECT_FLOW: answer_flow(L, CONTAINER_OF(subject, struct flow, subject), index); break;
    case SUBJECT_EXCHANGE:
        answer_request(L, CONTAINER_OF(subject, struct exchange, subject), index);
        break;
    case SUBJECT_DATAGRAMS:
        answer_datagrams(L, CONTAINER_OF(subject, struct datagram_flow, subject), index);
        break;
    case SUBJECT_LOOKUP:
        answer_lookup(L, gateway, CONTAINER_OF(subject, struct lookup, subject), index);
        break;
    }
}
