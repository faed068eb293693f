#include "tls/context.h"

#include "base/memory.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <string.h>

// In ALPN's form, best first.
static const unsigned char protocols[] = "\x02h2\x08http/1.1";
enum { PROTOCOLS_SIZE = sizeof protocols - 1, HTTP2_ENTRY_SIZE = 3 };

static X509 *certificate_for(struct tls_context *context, const char *host) {
    for (size_t i = 0; i < REMEMBERED_HOSTS; i++) {
        const struct signed_host *known = &context->signed_hosts[i];
        if (known->certificate && strcmp(known->host, host) == 0 &&
            X509_cmp_current_time(X509_get0_notAfter(known->certificate)) > 0) {
            return known->certificate;
        }
    }
    struct signed_host *oldest = &context->signed_hosts[context->signed_count++ % REMEMBERED_HOSTS];
    X509_free(oldest->certificate);
    snprintf(oldest->host, sizeof oldest->host, "%s", host);
    return oldest->certificate = authority_sign(&context->authority, context->server_key, host);
}

static struct tls *keep_if(bool ok, SSL *ssl) {
    if (!ok) {
        SSL_free(ssl);
    }
    return ok ? (struct tls *)ssl : NULL;
}

static struct tls *tls_accept(const struct tls_engine *engine, int fd, const char *host) {
    struct tls_context *context = CONTAINER_OF(engine, struct tls_context, engine);
    X509 *certificate = certificate_for(context, host);
    SSL *ssl = certificate ? SSL_new(context->as_server) : NULL;
    if (!ssl) {
        return NULL;
    }
    SSL_set_accept_state(ssl);
    return keep_if(SSL_use_cert_and_key(ssl, certificate, context->server_key, NULL, 1) &&
                       SSL_set_fd(ssl, fd),
                   ssl);
}

static struct tls *tls_connect(const struct tls_engine *engine, int fd, const char *host,
                               bool http2) {
    SSL *ssl = SSL_new(CONTAINER_OF(engine, struct tls_context, engine)->as_client);
    if (!ssl) {
        return NULL;
    }
    SSL_set_connect_state(ssl);
    SSL_set_hostflags(ssl, X509_CHECK_FLAG_NO_PARTIAL_WILDCARDS);
    unsigned skipped = http2 ? 0 : HTTP2_ENTRY_SIZE;
    bool is_named = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(ssl), host) ||
                    (SSL_set1_host(ssl, host) && SSL_set_tlsext_host_name(ssl, host));
    return keep_if(
        is_named && SSL_set_alpn_protos(ssl, protocols + skipped, PROTOCOLS_SIZE - skipped) == 0 &&
            SSL_set_fd(ssl, fd),
        ssl);
}

static int fail(const SSL *ssl, int result) {
    int cause = SSL_get_error(ssl, result);
    errno = cause == SSL_ERROR_WANT_READ || cause == SSL_ERROR_WANT_WRITE ? EAGAIN : EPROTO;
    return -1;
}

static int tls_handshake(struct tls *tls, char problem[TLS_PROBLEM_SIZE]) {
    SSL *ssl = (SSL *)tls;
    ERR_clear_error();
    int result = SSL_do_handshake(ssl);
    if (result == 1) {
        return 0;
    }
    long verdict = SSL_get_verify_result(ssl);
    const char *reason = verdict != X509_V_OK ? X509_verify_cert_error_string(verdict)
                                              : ERR_reason_error_string(ERR_peek_error());
    snprintf(problem, TLS_PROBLEM_SIZE, "%s: %s",
             verdict != X509_V_OK ? "the server's certificate is not trusted" : "TLS failed",
             reason ? reason : "the connection was closed");
    return fail(ssl, result);
}

static bool tls_is_http2(const struct tls *tls) {
    const unsigned char *name;
    unsigned size;
    SSL_get0_alpn_selected((const SSL *)tls, &name, &size);
    return size == protocols[0] && memcmp(name, protocols + 1, size) == 0;
}

static ssize_t tls_read(struct tls *tls, void *bytes, size_t size) {
    size_t count;
    ERR_clear_error();
    if (SSL_read_ex((SSL *)tls, bytes, size, &count)) {
        return (ssize_t)count;
    }
    return SSL_get_error((SSL *)tls, 0) == SSL_ERROR_ZERO_RETURN ? 0 : fail((SSL *)tls, 0);
}

static ssize_t tls_write(struct tls *tls, const void *bytes, size_t size) {
    size_t count;
    ERR_clear_error();
    return SSL_write_ex((SSL *)tls, bytes, size, &count) ? (ssize_t)count : fail((SSL *)tls, 0);
}

static int tls_finish(struct tls *tls) {
    ERR_clear_error();
    int result = SSL_shutdown((SSL *)tls);
    return result >= 0 ? 0 : fail((SSL *)tls, result);
}

static void tls_free(struct tls *tls) {
    SSL_free((SSL *)tls);
}

static int choose_protocol(SSL *ssl, const unsigned char **chosen, unsigned char *size,
                           const unsigned char *offered, unsigned offered_size, void *unused) {
    (void)ssl, (void)unused;
    return SSL_select_next_proto((unsigned char **)chosen, size, protocols, PROTOCOLS_SIZE, offered,
                                 offered_size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_NOACK;
}

static SSL_CTX *new_settings(const SSL_METHOD *method) {
    SSL_CTX *settings = SSL_CTX_new(method);
    if (settings) {
        SSL_CTX_set_min_proto_version(settings, TLS1_2_VERSION);
        // Many servers close without notice; HTTP's own framing shows whether a body is whole.
        SSL_CTX_set_options(settings, SSL_OP_NO_RENEGOTIATION | SSL_OP_IGNORE_UNEXPECTED_EOF);
        SSL_CTX_set_mode(settings, SSL_MODE_ENABLE_PARTIAL_WRITE | SSL_MODE_RELEASE_BUFFERS |
                                       SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER);
        SSL_CTX_set_session_cache_mode(settings, SSL_SESS_CACHE_OFF);
        SSL_CTX_set_read_ahead(settings, 1);
    }
    return settings;
}

bool context_start(struct tls_context *context) {
    context->engine = (struct tls_engine){tls_accept, tls_connect, tls_handshake, tls_is_http2,
                                          tls_read,   tls_write,   tls_finish,    tls_free};
    context->server_key = key_create();
    context->as_server = new_settings(TLS_server_method());
    context->as_client = new_settings(TLS_client_method());
    if (!context->server_key || !context->as_server || !context->as_client) {
        return false;
    }
    SSL_CTX_set_alpn_select_cb(context->as_server, choose_protocol, NULL);
    SSL_CTX_set_num_tickets(context->as_server, 1);
    SSL_CTX_set_verify(context->as_client, SSL_VERIFY_PEER, NULL);
    return true;
}

void context_free(struct tls_context *context) {
    for (size_t i = 0; i < REMEMBERED_HOSTS; i++) {
        X509_free(context->signed_hosts[i].certificate);
    }
    identity_free(&context->authority);
    EVP_PKEY_free(context->server_key);
    SSL_CTX_free(context->as_server);
    SSL_CTX_free(context->as_client);
    // The functions stay, for the connections that outlive it.
    *context = (struct tls_context){.engine = context->engine};
}
