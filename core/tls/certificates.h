// A sandbox's certificate authority, and the certificates that it signs.
#pragma once

#include "base/buffer.h"

#include <openssl/x509.h>
#include <stdbool.h>

struct identity {
    EVP_PKEY *key;
    X509 *certificate;
};

bool authority_create(struct identity *authority);

// A server certificate for a name or an address. NULL on failure.
X509 *authority_sign(const struct identity *authority, EVP_PKEY *key, const char *host);

EVP_PKEY *key_create(void);
void identity_free(struct identity *identity);

// java_store.c
// Appends a Java trust store that holds the certificates of a PEM text.
void java_store_write(const char *pem, size_t size, struct buffer *store);
