// Java's JKS format, which every JDK reads whatever type it expects.
#include "tls/certificates.h"

#include <openssl/pem.h>
#include <string.h>

#define MAGIC 0xfeedfeed

enum { VERSION = 2, TRUSTED_CERTIFICATE = 2 };

static void put_number(struct buffer *store, uint64_t number, int width) {
    while (width-- > 0) {
        buffer_append(store, &(uint8_t){(uint8_t)(number >> 8 * width)}, 1);
    }
}

static void put_text(struct buffer *store, const char *text) {
    put_number(store, strlen(text), 2);
    buffer_append_text(store, text);
}

static size_t put_entries(struct buffer *entries, const char *pem, size_t size) {
    BIO *input = BIO_new_mem_buf(pem, (int)size);
    size_t count = 0;
    unsigned char *bytes;
    long length;
    while (input && PEM_bytes_read_bio(&bytes, &length, NULL, PEM_STRING_X509, input, NULL, NULL)) {
        char alias[32];
        snprintf(alias, sizeof alias, "root%zu", ++count);
        put_number(entries, TRUSTED_CERTIFICATE, 4);
        put_text(entries, alias);
        put_number(entries, 0, 8); // when it was added
        put_text(entries, "X.509");
        put_number(entries, (uint64_t)length, 4);
        buffer_append(entries, bytes, (size_t)length);
        OPENSSL_free(bytes);
    }
    BIO_free(input);
    return count;
}

void java_store_write(const char *pem, size_t size, struct buffer *store) {
    // The checksum covers the usual password, in UTF-16, and a fixed phrase.
    static const char preamble[] = "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite";
    AUTO_BUFFER struct buffer entries = {0};
    size_t count = put_entries(&entries, pem, size);
    buffer_append(store, preamble, sizeof preamble - 1);
    put_number(store, MAGIC, 4);
    put_number(store, VERSION, 4);
    put_number(store, count, 4);
    buffer_append(store, buffer_data(&entries), buffer_size(&entries));
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)buffer_data(store), buffer_size(store), digest);
    buffer_append(store, digest, sizeof digest);
    buffer_consume(store, sizeof preamble - 1);
}
