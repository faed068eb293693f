// Asks the cluster's name server. The C library's resolver will not do: its sockets cannot be
// marked, and it reads /etc/hosts, a file that a pod's containers share and the sandbox can write.
#include "base/endpoint.h"
#include "base/host_name.h"
#include "kubernetes/pod/pod.h"
#include "runtime/binding.h"
#include "runtime/offload.h"

#include <ares.h>
#include <arpa/nameser.h>
#include <poll.h>

enum { LARGEST_RESULT = 16 << 10, MOST_SOCKETS = 8, TRY_MS = 2000, TRIES = 2, TICK_MS = 100 };

// The first byte of a result.
enum { FOUND = '+', ABSENT = '-', FAILED = '!' };

struct question {
    char name[HOST_NAME_SIZE];
    int type; // 0 for addresses
    uint32_t mark;
    struct pollfd sockets[MOST_SOCKETS];
    size_t size; // 0 until it is answered
    char result[LARGEST_RESULT];
};

static int mark_socket(ares_socket_t fd, int type, void *data) {
    (void)type;
    const struct question *question = data;
    return setsockopt(fd, SOL_SOCKET, SO_MARK, &question->mark, sizeof question->mark);
}

static void note_socket(void *data, ares_socket_t fd, int readable, int writable) {
    struct pollfd *sockets = ((struct question *)data)->sockets;
    struct pollfd *place = NULL;
    for (size_t i = 0; i < MOST_SOCKETS; i++) {
        place = sockets[i].fd == fd || (!place && sockets[i].fd < 0) ? &sockets[i] : place;
    }
    if (place) {
        place->events = (short)((readable ? POLLIN : 0) | (writable ? POLLOUT : 0));
        place->fd = place->events ? fd : -1;
    }
}

static void begin_result(struct question *question, char outcome) {
    question->result[0] = outcome;
    question->size = 1;
}

static void add_to_result(struct question *question, const void *bytes, size_t size) {
    if (size <= LARGEST_RESULT - question->size) {
        memcpy(question->result + question->size, bytes, size);
        question->size += size;
    }
}

static void on_addresses(void *data, int status, int timeouts, struct ares_addrinfo *found) {
    (void)timeouts;
    bool is_absent = status == ARES_ENOTFOUND || status == ARES_ENODATA;
    begin_result(data, status == ARES_SUCCESS ? FOUND : is_absent ? ABSENT : FAILED);
    if (!found) {
        return;
    }
    for (const struct ares_addrinfo_node *node = found->nodes; node; node = node->ai_next) {
        struct endpoint endpoint;
        if (endpoint_from_socket(node->ai_addr, &endpoint)) {
            add_to_result(data, &endpoint.address, sizeof endpoint.address);
        }
    }
    ares_freeaddrinfo(found);
}

static void on_records(void *data, int status, int timeouts, unsigned char *reply, int size) {
    (void)status, (void)timeouts;
    bool is_usable = reply && size < LARGEST_RESULT;
    begin_result(data, is_usable ? FOUND : FAILED);
    if (is_usable) {
        add_to_result(data, reply, (size_t)size);
    }
}

static void await_answer(ares_channel channel, struct question *question) {
    while (question->size == 0) {
        struct pollfd ready[MOST_SOCKETS];
        memcpy(ready, question->sockets, sizeof ready);
        poll(ready, MOST_SOCKETS, TICK_MS);
        for (size_t i = 0; i < MOST_SOCKETS; i++) { // with no socket, this sees to timeouts
            ares_process_fd(channel, ready[i].revents & ~POLLOUT ? ready[i].fd : ARES_SOCKET_BAD,
                            ready[i].revents & POLLOUT ? ready[i].fd : ARES_SOCKET_BAD);
        }
    }
}

static void resolve(void *argument) {
    struct question *question = argument;
    for (size_t i = 0; i < MOST_SOCKETS; i++) {
        question->sockets[i].fd = -1;
    }
    // A name with a dot means itself before it means a service of the cluster.
    struct ares_options options = {.lookups = "b",
                                   .ndots = 1,
                                   .timeout = TRY_MS,
                                   .tries = TRIES,
                                   .sock_state_cb = note_socket,
                                   .sock_state_cb_data = question};
    ares_channel channel;
    if (ares_init_options(&channel, &options,
                          ARES_OPT_LOOKUPS | ARES_OPT_NDOTS | ARES_OPT_TIMEOUTMS | ARES_OPT_TRIES |
                              ARES_OPT_SOCK_STATE_CB) != ARES_SUCCESS) {
        begin_result(question, FAILED);
        return;
    }
    ares_set_socket_configure_callback(channel, mark_socket, question);
    if (question->type) {
#pragma GCC diagnostic push // its successor is not in Debian 12's c-ares
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
        ares_query(channel, question->name, ns_c_in, question->type, on_records, question);
#pragma GCC diagnostic pop
    } else {
        // Sorting would probe each address with a socket that has no mark.
        struct ares_addrinfo_hints hints = {.ai_flags = ARES_AI_NOSORT};
        ares_getaddrinfo(channel, question->name, NULL, &hints, on_addresses, question);
    }
    await_answer(channel, question);
    ares_destroy(channel);
}

static int push_result(lua_State *L, void *argument) {
    const struct question *question = argument;
    lua_pushlstring(L, question->result, question->size);
    return 1;
}

int l_resolve(lua_State *L) {
    size_t size;
    uint32_t mark = (uint32_t)luaL_checkinteger(L, 1);
    const char *text = luaL_checklstring(L, 2, &size);
    int type = (int)luaL_optinteger(L, 3, 0);
    struct question *question = offload_prepare(L, sizeof *question);
    question->mark = mark;
    question->type = type;
    luaL_argcheck(L, host_name_normalize(text, size, question->name), 2, "is no host name");
    return offload_run(L, resolve, push_result);
}
