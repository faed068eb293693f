// TLS as the gateway sees it. It is a part of its own because loading OpenSSL takes longer than
// starting a sandbox, and most policies never open a connection.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#define TLS_ENGINE_CLASS "moonbox.TlsEngine"

enum { TLS_PROBLEM_SIZE = 160 };

struct tls;

// `handshake`, `read` and `write` behave as system calls on a socket that does not block.
struct tls_engine {
    // Stands in for `host`, a name or an address, with a certificate from the sandbox's authority.
    struct tls *(*accept)(const struct tls_engine *engine, int fd, const char *host);
    // The handshake fails unless the server proves to be `host`.
    struct tls *(*connect)(const struct tls_engine *engine, int fd, const char *host, bool http2);
    int (*handshake)(struct tls *tls, char problem[TLS_PROBLEM_SIZE]);
    bool (*is_http2)(const struct tls *tls);
    ssize_t (*read)(struct tls *tls, void *bytes, size_t size);
    ssize_t (*write)(struct tls *tls, const void *bytes, size_t size);
    int (*finish)(struct tls *tls); // tells the peer that nothing more comes
    void (*free)(struct tls *tls);
};
