// moonbox.extension.tls
#include "runtime/binding.h"

#include "tls/context.h"

#include <openssl/err.h>
#include <openssl/pem.h>

static int l_new_authority(lua_State *L) {
    struct identity authority = {0};
    BIO *text = BIO_new(BIO_s_mem());
    bool ok = text && authority_create(&authority) &&
              PEM_write_bio_PrivateKey(text, authority.key, NULL, NULL, 0, NULL, NULL) &&
              PEM_write_bio_X509(text, authority.certificate);
    identity_free(&authority);
    char *bytes = NULL;
    long size = ok ? BIO_get_mem_data(text, &bytes) : 0;
    lua_pushlstring(L, bytes, (size_t)size);
    BIO_free(text);
    return ok ? 1 : failure_raise(L, "io_failed", "cannot make a certificate authority");
}

// Returns how many certificates the text holds, or -1 if one is malformed. `store` may be NULL.
static int add_roots(X509_STORE *store, const char *pem) {
    BIO *text = BIO_new_mem_buf(pem, -1);
    int count = 0;
    ERR_clear_error();
    for (X509 *root; text && (root = PEM_read_bio_X509(text, NULL, NULL, NULL)); count++) {
        if (store) {
            X509_STORE_add_cert(store, root);
        }
        X509_free(root);
    }
    BIO_free(text);
    return ERR_GET_REASON(ERR_peek_last_error()) == PEM_R_NO_START_LINE ? count : -1;
}

static int l_count_certificates(lua_State *L) {
    lua_pushinteger(L, add_roots(NULL, luaL_checkstring(L, 1)));
    return 1;
}

static bool read_authority(struct identity *authority, const char *pem) {
    BIO *text = BIO_new_mem_buf(pem, -1);
    bool ok = text && (authority->key = PEM_read_bio_PrivateKey(text, NULL, NULL, "")) &&
              (authority->certificate = PEM_read_bio_X509(text, NULL, NULL, NULL));
    BIO_free(text);
    return ok;
}

static int l_collect(lua_State *L) {
    context_free(lua_touserdata(L, 1));
    return 0;
}

// Gives nothing for an authority that is damaged.
static int l_engine(lua_State *L) {
    static const luaL_Reg methods[] = {{"__gc", l_collect}, {0}};
    luaL_checktype(L, 1, LUA_TTABLE);
    const char *authority = binding_text_field(L, 1, "authority");
    const char *roots = binding_text_field(L, 1, "roots");
    const char *folder = binding_text_field(L, 1, "rootsFolder");
    struct tls_context *context = binding_new(L, TLS_ENGINE_CLASS, sizeof *context, 0, methods);
    if (!authority || !read_authority(&context->authority, authority)) {
        return 0;
    }
    if (!context_start(context) ||
        (folder && !SSL_CTX_load_verify_dir(context->as_client, folder))) {
        return failure_raise(L, "io_failed", "cannot set up TLS");
    }
    add_roots(SSL_CTX_get_cert_store(context->as_client), roots ? roots : "");
    return 1;
}

static int l_java_store(lua_State *L) {
    size_t size;
    const char *pem = luaL_checklstring(L, 1, &size);
    struct buffer store = {0};
    java_store_write(pem, size, &store);
    lua_pushlstring(L, buffer_data(&store), buffer_size(&store));
    buffer_free(&store);
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"newAuthority", l_new_authority},
                                         {"countCertificates", l_count_certificates},
                                         {"engine", l_engine},
                                         {"javaStore", l_java_store},
                                         {0}};
    luaL_newlib(L, functions);
    return 1;
}
