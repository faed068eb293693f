// moonbox.extension.http: starts transfers and parses URLs. moonbox.http checks the options
// and follows redirects.
#include "runtime/binding.h"
#include "http/client.h"
#include "http/transfer.h"

#include <string.h>

enum { CONNECT_TIMEOUT_MS = 30000 };

static void set_policy(CURL *easy) {
    curl_easy_setopt(easy, CURLOPT_PROTOCOLS_STR, "http,https");
    // libcurl buffers a paused HTTP/2 stream, up to many megabytes.
    curl_easy_setopt(easy, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(easy, CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    curl_easy_setopt(easy, CURLOPT_CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS);
    // Or closing a transfer would block the loop until its name lookup ends.
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L);
}

static void set_texts(lua_State *L, CURL *easy) {
    static const struct {
        const char *key;
        CURLoption option;
    } texts[] = {
        {"url", CURLOPT_URL},        {"method", CURLOPT_CUSTOMREQUEST},
        {"proxy", CURLOPT_PROXY},    {"unixSocket", CURLOPT_UNIX_SOCKET_PATH},
        {"caFile", CURLOPT_CAINFO},  {"certFile", CURLOPT_SSLCERT},
        {"keyFile", CURLOPT_SSLKEY}, {0},
    };
    for (size_t i = 0; texts[i].key; i++) {
        const char *text = binding_text_field(L, 1, texts[i].key);
        if (text && curl_easy_setopt(easy, texts[i].option, text) != CURLE_OK) {
            failure_raise(L, "invalid_options", "libcurl does not take this %s", texts[i].key);
        }
    }
}

static void set_tls(lua_State *L, struct transfer *transfer) {
    static const struct {
        const char *key;
        CURLoption option;
    } pems[] = {{"ca", CURLOPT_CAINFO_BLOB},
                {"cert", CURLOPT_SSLCERT_BLOB},
                {"key", CURLOPT_SSLKEY_BLOB},
                {0}};
    CURL *easy = transfer->easy;
    for (size_t i = 0; pems[i].key; i++) {
        const char *text = binding_text_field(L, 1, pems[i].key);
        struct curl_blob blob = {(void *)text, text ? strlen(text) : 0, CURL_BLOB_COPY};
        if (text && curl_easy_setopt(easy, pems[i].option, &blob) != CURLE_OK) {
            failure_raise(L, "invalid_options", "libcurl does not take this %s", pems[i].key);
        }
    }
    if (binding_text_field(L, 1, "caFile") || binding_text_field(L, 1, "ca")) {
        curl_easy_setopt(easy, CURLOPT_CAPATH, NULL); // only those roots
    }
    if (binding_flag_field(L, 1, "insecure")) {
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYPEER, 0L);
        curl_easy_setopt(easy, CURLOPT_SSL_VERIFYHOST, 0L);
    }
    const char *detour = binding_text_field(L, 1, "connectTo");
    transfer->detour = detour ? curl_slist_append(NULL, detour) : NULL;
    curl_easy_setopt(easy, CURLOPT_CONNECT_TO, transfer->detour);
}

static void set_headers(lua_State *L, struct transfer *transfer) {
    lua_getfield(L, 1, "headers");
    for (char **line = binding_push_strings(L, -1); *line; line++) {
        struct curl_slist *longer = curl_slist_append(transfer->headers, *line);
        if (!longer) {
            luaL_error(L, "not enough memory");
        }
        transfer->headers = longer;
    }
    lua_pop(L, 2);
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPHEADER, transfer->headers);
}

static void set_body(lua_State *L, CURL *easy, int body) {
    lua_Integer streamed = binding_integer_field(L, 1, "streamedBytes", LUA_MININTEGER);
    const char *method = binding_text_field(L, 1, "method");
    if (streamed != LUA_MININTEGER) {
        curl_easy_setopt(easy, CURLOPT_UPLOAD, 1L);
        curl_easy_setopt(easy, CURLOPT_INFILESIZE_LARGE, (curl_off_t)streamed);
    } else if (lua_type(L, body) == LUA_TSTRING) {
        curl_easy_setopt(easy, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)lua_rawlen(L, body));
        curl_easy_setopt(easy, CURLOPT_POSTFIELDS, lua_tostring(L, body));
    } else if (method && strcmp(method, "HEAD") == 0) {
        curl_easy_setopt(easy, CURLOPT_NOBODY, 1L);
    }
}

static int l_start(lua_State *L) {
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_getfield(L, 1, "body");
    int body = lua_gettop(L);
    struct transfer *transfer = transfer_push(L, body);
    transfer->may_repeat = binding_flag_field(L, 1, "mayRepeat");
    transfer->idle_ms = (uint64_t)binding_integer_field(L, 1, "idleTimeoutMs", 0);
    set_policy(transfer->easy);
    set_texts(L, transfer->easy);
    set_tls(L, transfer);
    set_headers(L, transfer);
    set_body(L, transfer->easy, body);
    transfer->is_tunnel = binding_flag_field(L, 1, "tunnel");
    curl_easy_setopt(transfer->easy, CURLOPT_CONNECT_ONLY, (long)transfer->is_tunnel);
    curl_easy_setopt(transfer->easy, CURLOPT_HTTPPROXYTUNNEL, (long)transfer->is_tunnel);
    CURLMcode result = client_add(transfer->easy);
    return result == CURLM_OK ? 1
                              : failure_raise(L, "unavailable", "%s", curl_multi_strerror(result));
}

static void set_part(lua_State *L, CURLU *url, const char *key, CURLUPart part, unsigned flags) {
    char *text = NULL;
    curl_url_get(url, part, &text, flags);
    lua_pushstring(L, text);
    curl_free(text);
    lua_setfield(L, -2, key);
}

// Only running out of memory could raise while the URL is held.
static int l_parse_url(lua_State *L) {
    const char *text = binding_check_text(L, 1);
    const char *base = lua_isnoneornil(L, 2) ? NULL : binding_check_text(L, 2);
    CURLU *url = curl_url();
    CURLUcode result = base ? curl_url_set(url, CURLUPART_URL, base, 0) : CURLUE_OK;
    if (result == CURLUE_OK) {
        result = curl_url_set(url, CURLUPART_URL, text, 0);
    }
    if (result != CURLUE_OK) {
        curl_url_cleanup(url);
        lua_pushnil(L);
        lua_pushstring(L, curl_url_strerror(result));
        return 2;
    }
    curl_url_set(url, CURLUPART_FRAGMENT, NULL, 0);
    lua_newtable(L);
    set_part(L, url, "text", CURLUPART_URL, 0);
    set_part(L, url, "scheme", CURLUPART_SCHEME, 0);
    set_part(L, url, "host", CURLUPART_HOST, 0);
    set_part(L, url, "port", CURLUPART_PORT, CURLU_DEFAULT_PORT);
    curl_url_set(url, CURLUPART_USER, NULL, 0);
    curl_url_set(url, CURLUPART_PASSWORD, NULL, 0);
    set_part(L, url, "withoutUser", CURLUPART_URL, 0);
    curl_url_cleanup(url);
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"start", l_start}, {"parseUrl", l_parse_url}, {0}};
    client_open(L, transfer_on_done);
    luaL_newlib(L, functions);
    return 1;
}
