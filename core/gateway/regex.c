// The regular expressions of a rule's `match`.
#include "gateway/binding.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#define REGEX_CLASS "moonbox.GatewayRegex"

// The subject comes from the sandbox, so a pattern that backtracks must not run for long.
enum { MOST_STEPS = 1000000, MOST_HEAP_KIB = 8 << 10 };

struct regex {
    pcre2_code *code;
    pcre2_match_data *match;
    pcre2_match_context *limits;
};

static int l_close(lua_State *L) {
    struct regex *regex = luaL_checkudata(L, 1, REGEX_CLASS);
    pcre2_code_free(regex->code);
    pcre2_match_data_free(regex->match);
    pcre2_match_context_free(regex->limits);
    *regex = (struct regex){0};
    return 0;
}

static int l_test(lua_State *L) {
    const struct regex *regex = luaL_checkudata(L, 1, REGEX_CLASS);
    size_t size;
    const char *text = luaL_checklstring(L, 2, &size);
    int result =
        pcre2_match(regex->code, (PCRE2_SPTR)text, size, 0, 0, regex->match, regex->limits);
    if (result < 0 && result != PCRE2_ERROR_NOMATCH) {
        return failure_raise(L, "egress_denied", "a rule's regex takes too long on this request");
    }
    lua_pushboolean(L, result >= 0);
    return 1;
}

// Gives nil and the reason for a pattern that is malformed.
int l_regex(lua_State *L) {
    static const luaL_Reg methods[] = {{"test", l_test}, {"close", l_close}, {0}};
    size_t size;
    const char *pattern = luaL_checklstring(L, 1, &size);
    struct regex *regex = binding_new(L, REGEX_CLASS, sizeof *regex, 0, methods);
    int number;
    PCRE2_SIZE offset;
    regex->code =
        pcre2_compile((PCRE2_SPTR)pattern, size, PCRE2_DOLLAR_ENDONLY, &number, &offset, NULL);
    if (!regex->code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(number, reason, sizeof reason);
        lua_pushnil(L);
        lua_pushstring(L, (const char *)reason);
        return 2;
    }
    regex->match = pcre2_match_data_create(1, NULL);
    regex->limits = pcre2_match_context_create(NULL);
    if (!regex->match || !regex->limits) {
        return failure_raise(L, "io_failed", "out of memory");
    }
    pcre2_set_match_limit(regex->limits, MOST_STEPS);
    pcre2_set_heap_limit(regex->limits, MOST_HEAP_KIB);
    return 1;
}
