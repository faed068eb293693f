// JSON, through cJSON.
//
// cJSON's strings end at a NUL, so inside it a NUL travels as the bytes C0 80, which no valid
// UTF-8 holds.
#include "base/buffer.h"
#include "runtime/binding.h"

#include <cJSON.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define ARRAY_MARK "moonbox.JsonArray"
#define HIDDEN_NUL "\xC0\x80"
#define ESCAPED_NUL "\\u0000"
#define REPLACEMENT "\xEF\xBF\xBD"
#define LARGEST_EXACT_INTEGER 9007199254740992.0

enum { DEEPEST = 200, ESCAPE_SIZE = 6 };

// Owns what is under construction, so that raising leaks nothing.
struct work {
    cJSON *tree;
    char *printed;
    struct buffer text;
    bool replace_invalid;
};

static int l_release(lua_State *L) {
    struct work *work = lua_touserdata(L, 1);
    cJSON_Delete(work->tree);
    cJSON_free(work->printed);
    buffer_free(&work->text);
    *work = (struct work){0};
    return 0;
}

static struct work *push_work(lua_State *L) {
    static const luaL_Reg methods[] = {{"close", l_release}, {0}};
    struct work *work = binding_new(L, "moonbox.JsonWork", sizeof *work, 0, methods);
    lua_toclose(L, -1);
    return work;
}

// Most text is ASCII, which utf8.len is slow to walk.
static size_t ascii_prefix(const char *bytes, size_t size) {
    size_t done = 0;
    for (uint64_t word; size - done >= sizeof word; done += sizeof word) {
        memcpy(&word, bytes + done, sizeof word);
        if (word & 0x8080808080808080) {
            break;
        }
    }
    while (done < size && !(bytes[done] & 0x80)) {
        done++;
    }
    return done;
}

// How many bytes at the start of the text are valid UTF-8. Upvalue 1 is utf8.len.
static size_t valid_prefix(lua_State *L, int index, size_t from, size_t size) {
    size_t plain = from + ascii_prefix(lua_tostring(L, index) + from, size - from);
    if (plain == size) {
        return size - from;
    }
    lua_pushvalue(L, lua_upvalueindex(1));
    lua_pushvalue(L, index);
    lua_pushinteger(L, (lua_Integer)plain + 1);
    lua_call(L, 2, 2);
    size_t end = lua_isnil(L, -2) ? (size_t)lua_tointeger(L, -1) - 1 : size;
    lua_pop(L, 2);
    return end - from;
}

static void append_hiding_nul(struct buffer *text, const char *bytes, size_t size) {
    for (const char *nul; (nul = memchr(bytes, '\0', size)); bytes = nul + 1) {
        buffer_append(text, bytes, (size_t)(nul - bytes));
        buffer_append(text, HIDDEN_NUL, 2);
        size -= (size_t)(nul + 1 - bytes);
    }
    buffer_append(text, bytes, size);
}

// The string at `index` as cJSON can take it. It lasts until the next call.
static const char *to_text(lua_State *L, int index, struct work *work) {
    size_t size;
    const char *bytes = lua_tolstring(L, index, &size);
    buffer_consume(&work->text, buffer_size(&work->text));
    for (size_t done = 0; done < size; done++) {
        size_t valid = valid_prefix(L, index, done, size);
        append_hiding_nul(&work->text, bytes + done, valid);
        done += valid;
        if (done < size && !work->replace_invalid) {
            failure_raise(L, "invalid_options", "JSON cannot hold a string that is not UTF-8");
        }
        buffer_append(&work->text, REPLACEMENT, done < size ? 3 : 0);
    }
    buffer_append(&work->text, "", 1);
    return buffer_data(&work->text);
}

static bool is_array(lua_State *L, int index) {
    lua_Unsigned length = lua_rawlen(L, index);
    lua_Unsigned count = 0;
    lua_Unsigned named = 0;
    for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
        bool in_order = lua_isinteger(L, -2) && (lua_Unsigned)lua_tointeger(L, -2) - 1 < length;
        count += in_order;
        named += lua_type(L, -2) == LUA_TSTRING;
        if ((!in_order && lua_type(L, -2) != LUA_TSTRING) || (count > 0 && named > 0)) {
            failure_raise(L, "invalid_options",
                          "a table for JSON must be a list or have only string keys");
        }
    }
    if (count > 0 || named > 0 || !lua_getmetatable(L, index)) {
        return count > 0;
    }
    luaL_getmetatable(L, ARRAY_MARK);
    bool marked = lua_rawequal(L, -1, -2);
    lua_pop(L, 2);
    return marked;
}

static cJSON *create_number(lua_State *L, int index) {
    char digits[32];
    if (lua_isinteger(L, index)) { // a double would round those past 2^53
        snprintf(digits, sizeof digits, LUA_INTEGER_FMT, lua_tointeger(L, index));
        return cJSON_CreateRaw(digits);
    }
    double number = lua_tonumber(L, index);
    if (!isfinite(number)) {
        failure_raise(L, "invalid_options", "JSON cannot hold a number that is not finite");
    }
    // cJSON settles for digits that are nearly right.
    for (int precision = DBL_DIG; precision <= DBL_DECIMAL_DIG; precision++) {
        snprintf(digits, sizeof digits, "%.*g", precision, number);
        if (strtod(digits, NULL) == number) {
            break;
        }
    }
    char *comma = strchr(digits, ','); // after os.setlocale
    if (comma) {
        *comma = '.';
    }
    return cJSON_CreateRaw(digits);
}

static cJSON *create_item(lua_State *L, int index, struct work *work) {
    switch (lua_type(L, index)) {
    case LUA_TNIL: return cJSON_CreateNull();
    case LUA_TBOOLEAN: return cJSON_CreateBool(lua_toboolean(L, index));
    case LUA_TNUMBER: return create_number(L, index);
    case LUA_TSTRING: return cJSON_CreateString(to_text(L, index, work));
    case LUA_TTABLE: return is_array(L, index) ? cJSON_CreateArray() : cJSON_CreateObject();
    default:
        if (!lua_islightuserdata(L, index) || lua_touserdata(L, index)) {
            failure_raise(L, "invalid_options", "JSON cannot hold a %s", luaL_typename(L, index));
        }
        return cJSON_CreateNull();
    }
}

// Upvalue 2 is table.sort. Sorted keys make equal tables give equal text.
static void push_sorted_keys(lua_State *L, int index) {
    lua_newtable(L);
    lua_Integer count = 0;
    for (lua_pushnil(L); lua_next(L, index);) {
        lua_copy(L, -2, -1);
        lua_rawseti(L, -3, ++count);
    }
    lua_pushvalue(L, lua_upvalueindex(2));
    lua_pushvalue(L, -2);
    lua_call(L, 1, 0);
}

// Each item joins the tree before it is filled, so that the tree owns it.
static void fill_item(lua_State *L, int index, cJSON *item, struct work *work, int depth) {
    if (!lua_istable(L, index)) {
        return;
    }
    if (depth == DEEPEST) {
        failure_raise(L, "invalid_options", "the table is nested over %d deep, or holds itself",
                      DEEPEST);
    }
    luaL_checkstack(L, 8, NULL);
    push_sorted_keys(L, index);
    int key = lua_gettop(L) + 1;
    lua_Integer count = (lua_Integer)lua_rawlen(L, cJSON_IsArray(item) ? index : key - 1);
    for (lua_Integer i = 1; i <= count; i++) {
        if (cJSON_IsArray(item)) {
            lua_pushinteger(L, i);
        } else {
            lua_rawgeti(L, key - 1, i);
        }
        lua_pushvalue(L, key);
        lua_rawget(L, index);
        cJSON *child = create_item(L, key + 1, work);
        cJSON_AddItemToArray(item, child);
        if (cJSON_IsObject(item)) {
            child->string = strdup(to_text(L, key, work));
        }
        fill_item(L, key + 1, child, work, depth + 1);
        lua_pop(L, 2);
    }
    lua_pop(L, 1);
}

static int l_encode(lua_State *L) {
    lua_settop(L, 2);
    struct work *work = push_work(L);
    work->replace_invalid = lua_istable(L, 2) && binding_flag_field(L, 2, "replaceInvalid");
    bool pretty = lua_istable(L, 2) && binding_flag_field(L, 2, "pretty");
    work->tree = create_item(L, 1, work);
    fill_item(L, 1, work->tree, work, 0);
    work->printed = pretty ? cJSON_Print(work->tree) : cJSON_PrintUnformatted(work->tree);
    if (!work->printed) {
        return failure_raise(L, "invalid_options", "the value is too large for JSON");
    }
    luaL_gsub(L, work->printed, HIDDEN_NUL, ESCAPED_NUL);
    return 1;
}

static void push_text(lua_State *L, const char *text) {
    luaL_Buffer result;
    luaL_buffinit(L, &result);
    for (const char *nul; (nul = strstr(text, HIDDEN_NUL)); text = nul + 2) {
        luaL_addlstring(&result, text, (size_t)(nul - text));
        luaL_addchar(&result, '\0');
    }
    luaL_addstring(&result, text);
    luaL_pushresult(&result);
}

static void push_item(lua_State *L, const cJSON *item) {
    luaL_checkstack(L, 8, NULL);
    double number = item->valuedouble;
    if (cJSON_IsString(item)) {
        push_text(L, item->valuestring);
    } else if (cJSON_IsNumber(item) && number == floor(number) &&
               fabs(number) <= LARGEST_EXACT_INTEGER) {
        lua_pushinteger(L, (lua_Integer)number);
    } else if (cJSON_IsNumber(item)) {
        lua_pushnumber(L, number);
    } else if (cJSON_IsBool(item)) {
        lua_pushboolean(L, cJSON_IsTrue(item));
    } else if (cJSON_IsNull(item)) {
        lua_pushlightuserdata(L, NULL);
    } else {
        lua_newtable(L);
        lua_Integer count = 0;
        for (const cJSON *child = item->child; child; child = child->next) {
            if (cJSON_IsArray(item)) {
                push_item(L, child);
                lua_rawseti(L, -2, ++count);
            } else if (!cJSON_IsNull(child)) {
                push_text(L, child->string);
                push_item(L, child);
                lua_rawset(L, -3);
            }
        }
        if (cJSON_IsArray(item)) {
            luaL_setmetatable(L, ARRAY_MARK);
        }
    }
}

// The UTF-16 unit of a \u escape, or -1 for anything else.
static long escaped_unit(const char *escape) {
    char digits[5] = {0};
    if (strncmp(escape, "\\u", 2) != 0 || strnlen(escape, ESCAPE_SIZE) < ESCAPE_SIZE) {
        return -1;
    }
    memcpy(digits, escape + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? strtol(digits, NULL, 16) : -1;
}

// Rewrites the valid escapes that cJSON cannot take: NUL, and half of a surrogate pair, which
// JavaScript leaves where it cuts a string. As in its own UTF-8, a half becomes U+FFFD.
static void mend_escapes(const char *source, struct buffer *text) {
    const char *copied = source;
    for (const char *escape = source; (escape = strchr(escape, '\\')) && escape[1]; escape += 2) {
        long unit = escape[1] == 'u' ? escaped_unit(escape) : -1;
        bool surrogate = unit >= 0xD800 && unit <= 0xDFFF;
        if (surrogate && unit < 0xDC00 &&
            (escaped_unit(escape + ESCAPE_SIZE) & ~0x3FFL) == 0xDC00) {
            escape += ESCAPE_SIZE;
        } else if (surrogate || unit == 0) {
            const char *mended = surrogate ? REPLACEMENT : HIDDEN_NUL;
            buffer_append(text, copied, (size_t)(escape - copied));
            buffer_append(text, mended, strlen(mended));
            copied = escape + ESCAPE_SIZE;
        }
    }
    buffer_append(text, copied, strlen(copied) + 1);
}

static int l_decode(lua_State *L) {
    size_t size;
    const char *source = luaL_checklstring(L, 1, &size);
    if (strlen(source) != size || valid_prefix(L, 1, 0, size) != size) {
        return failure_raise(L, "invalid_options", "the JSON is not UTF-8 text");
    }
    struct work *work = push_work(L);
    mend_escapes(source, &work->text);
    const char *stop = buffer_data(&work->text);
    work->tree = cJSON_ParseWithOpts(stop, &stop, true);
    if (!work->tree) {
        int line = 1;
        for (const char *at = buffer_data(&work->text); at < stop; at++) {
            line += *at == '\n';
        }
        return failure_raise(L, "invalid_options", "the JSON is malformed on line %d", line);
    }
    push_item(L, work->tree);
    return 1;
}

static int l_array(lua_State *L) {
    if (lua_isnoneornil(L, 1)) {
        lua_settop(L, 0);
        lua_newtable(L);
    }
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    luaL_setmetatable(L, ARRAY_MARK);
    return 1;
}

static void push_library_function(lua_State *L, const char *library, const char *name) {
    luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_LOADED_TABLE);
    lua_getfield(L, -1, library);
    lua_getfield(L, -1, name);
    lua_replace(L, -3);
    lua_pop(L, 1);
}

int luaopen_moonbox_core_json(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"encode", l_encode}, {"decode", l_decode}, {"array", l_array}, {0}};
    luaL_newmetatable(L, ARRAY_MARK);
    luaL_newlibtable(L, functions);
    push_library_function(L, "utf8", "len");
    push_library_function(L, "table", "sort");
    luaL_setfuncs(L, functions, 2);
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    return 1;
}
