// libcurl's results as moonbox's failures.
#include "http/transfer.h"
#include "runtime/binding.h"

static const char *code_of(CURLcode result) {
    switch (result) {
    case CURLE_OPERATION_TIMEDOUT: return "timeout";
    case CURLE_PEER_FAILED_VERIFICATION: return "authentication";
    case CURLE_URL_MALFORMAT:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM: return "invalid_options";
    default: return "unavailable";
    }
}

// The details of other results can quote a URL, or a proxy's with its password.
static bool has_safe_detail(CURLcode result) {
    switch (result) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_PEER_FAILED_VERIFICATION:
    case CURLE_RECV_ERROR:
    case CURLE_SEND_ERROR:
    case CURLE_SSL_CACERT_BADFILE:
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_SSL_CONNECT_ERROR: return true;
    default: return false;
    }
}

int transfer_raise(lua_State *L, const struct transfer *transfer) {
    CURLcode result = transfer->result == CURLE_OK ? CURLE_GOT_NOTHING : transfer->result;
    const char *words = curl_easy_strerror(result);
    long number = 0;
    if (transfer->problem) {
        words = transfer->problem;
    } else if (result == CURLE_COULDNT_CONNECT) {
        words = "cannot connect";
        curl_easy_getinfo(transfer->easy, CURLINFO_OS_ERRNO, &number);
    } else if (result == CURLE_UNSUPPORTED_PROTOCOL || result == CURLE_WEIRD_SERVER_REPLY) {
        words = "the answer is malformed, or is not HTTP";
    } else if (has_safe_detail(result) && transfer->detail[0]) {
        words = transfer->detail;
    }
    struct error error;
    char text[ERROR_TEXT_SIZE];
    error_set(&error, (int)number, "%s", words);
    failure_push(L, code_of(result), error_text(&error, text), error_reason(&error));
    return lua_error(L);
}
