// What is behind a `struct tls_engine`.
#pragma once

#include "base/host_name.h"
#include "tls/certificates.h"
#include "tls/engine.h"

#include <openssl/ssl.h>

enum { REMEMBERED_HOSTS = 64 };

struct tls_context {
    struct tls_engine engine;
    struct identity authority;
    EVP_PKEY *server_key; // one for every host
    SSL_CTX *as_server;
    SSL_CTX *as_client;
    struct signed_host {
        char host[HOST_NAME_SIZE];
        X509 *certificate;
    } signed_hosts[REMEMBERED_HOSTS];
    size_t signed_count;
};

// Needs `authority`. Servers are trusted by the roots in the store of `as_client`, which is empty.
bool context_start(struct tls_context *context);
void context_free(struct tls_context *context);
