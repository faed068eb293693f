// Asks the host's resolver. Each question has a thread of its own, which nothing ever waits for:
// one of libuv's would keep moonbox from exiting while a name server is silent.
#include "base/cleanup.h"
#include "base/host_name.h"
#include "base/memory.h"
#include "gateway/binding.h"
#include "runtime/stream.h"

#include <netdb.h>
#include <resolv.h>
#include <signal.h>

enum { LARGEST_RESULT = 16 << 10 };

// The first byte of a result.
enum { FOUND = '+', ABSENT = '-', FAILED = '!' };

struct question {
    int fd;
    int type; // 0 for addresses
    char name[HOST_NAME_SIZE];
};

static size_t find_addresses(const char *name, uint8_t *result) {
    struct addrinfo *list;
    int status = getaddrinfo(name, NULL, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &list);
    if (status != 0) {
        result[0] = status == EAI_NONAME || status == EAI_NODATA ? ABSENT : FAILED;
        return 1;
    }
    size_t size = 1;
    result[0] = FOUND;
    for (const struct addrinfo *item = list; item; item = item->ai_next) {
        struct endpoint found;
        if (size + sizeof found.address <= LARGEST_RESULT &&
            endpoint_from_socket(item->ai_addr, &found)) {
            memcpy(result + size, &found.address, sizeof found.address);
            size += sizeof found.address;
        }
    }
    freeaddrinfo(list);
    return size;
}

// The query is made anew, so nothing of the sandbox's goes out but the name and the type.
static size_t find_records(const char *name, int type, uint8_t *result) {
    uint8_t query[NS_PACKETSZ];
    int size = res_mkquery(ns_o_query, name, ns_c_in, type, NULL, 0, NULL, query, sizeof query);
    size = size < 0 ? size : res_send(query, size, result + 1, LARGEST_RESULT - 1);
    bool found = size > 0 && size < LARGEST_RESULT;
    result[0] = found ? FOUND : FAILED;
    return 1 + (found ? (size_t)size : 0);
}

static void *resolve(void *argument) {
    struct question *question = argument;
    uint8_t result[LARGEST_RESULT];
    size_t size = question->type ? find_records(question->name, question->type, result)
                                 : find_addresses(question->name, result);
    send(question->fd, result, size, MSG_NOSIGNAL);
    fd_close(&question->fd);
    free(question);
    return NULL;
}

static int start_thread(struct question *question) {
    sigset_t all;
    sigfillset(&all);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setsigmask_np(&attributes, &all);
    pthread_t thread;
    int number = pthread_create(&thread, &attributes, resolve, question);
    pthread_attr_destroy(&attributes);
    return number;
}

// Gives a stream from which the result can be read in one piece.
int l_resolve(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    struct question asked = {.type = (int)luaL_optinteger(L, 2, 0)};
    luaL_argcheck(L, host_name_normalize(text, size, asked.name), 1, "is no host name");
    struct stream *stream = stream_push(L);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0) {
        return failure_raise_errno(L, "cannot look up %s", asked.name);
    }
    stream->fd = ends[0];
    asked.fd = ends[1];
    struct question *question = memory_zeroed(sizeof *question);
    *question = asked;
    if (start_thread(question) != 0) { // the stream then ends with no result
        fd_close(&question->fd);
        free(question);
    }
    return 1;
}
