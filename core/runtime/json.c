// JSON, through cJSON.
//
// cJSON's strings end at a NUL, so inside it a NUL travels as the bytes C0 80, which no valid
// UTF-8 holds.
#include "base/buffer.h"
#include "base/memory.h"
#include "base/utf8.h"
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
#define LARGEST_EXACT_INTEGER 9007199254740992.0

enum { DEEPEST = 200, ESCAPE_SIZE = 6 };

// Owns what is under construction, so that raising leaks nothing.
struct work {
    cJSON *tree;
    char *printed;
    struct buffer text;
    struct buffer members; // of the object that is being sorted
    bool replace_invalid;
};

static int l_release(lua_State *L) {
    struct work *work = lua_touserdata(L, 1);
    cJSON_Delete(work->tree);
    cJSON_free(work->printed);
    buffer_free(&work->text);
    buffer_free(&work->members);
    *work = (struct work){0};
    return 0;
}

static struct work *push_work(lua_State *L) {
    static const luaL_Reg methods[] = {{"close", l_release}, {0}};
    struct work *work = binding_new(L, "moonbox.JsonWork", sizeof *work, 0, methods);
    lua_toclose(L, -1);
    return work;
}

static void append_hiding_nul(struct buffer *text, const char *bytes, size_t size) {
    for (const char *nul; (nul = memchr(bytes, '\0', size)); bytes = nul + 1) {
        buffer_append(text, bytes, (size_t)(nul - bytes));
        buffer_append(text, HIDDEN_NUL, 2);
        size -= (size_t)(nul + 1 - bytes);
    }
    buffer_append(text, bytes, size);
}

static bool is_plain_text(const char *bytes, size_t size) {
    return strlen(bytes) == size && utf8_is_valid(bytes, size);
}

// The string at `index` as cJSON can take it: its own bytes, or a copy that lasts until the next
// call.
static const char *to_text(lua_State *L, int index, struct work *work) {
    size_t size;
    const char *bytes = lua_tolstring(L, index, &size);
    if (is_plain_text(bytes, size)) {
        return bytes;
    }
    buffer_clear(&work->text);
    for (size_t done = 0; done < size; done++) {
        size_t valid = utf8_valid_size(bytes + done, size - done);
        append_hiding_nul(&work->text, bytes + done, valid);
        done += valid;
        if (done < size && !work->replace_invalid) {
            failure_raise(L, "invalid_options", "JSON cannot hold a string that is not UTF-8");
        }
        buffer_append(&work->text, UTF8_REPLACEMENT, done < size ? 3 : 0);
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

static cJSON *create_string(lua_State *L, int index, struct work *work) {
    const char *text = to_text(L, index, work);
    return text == lua_tostring(L, index) ? cJSON_CreateStringReference(text)
                                          : cJSON_CreateString(text);
}

static cJSON *create_item(lua_State *L, int index, struct work *work) {
    switch (lua_type(L, index)) {
    case LUA_TNIL: return cJSON_CreateNull();
    case LUA_TBOOLEAN: return cJSON_CreateBool(lua_toboolean(L, index));
    case LUA_TNUMBER: return create_number(L, index);
    case LUA_TSTRING: return create_string(L, index, work);
    case LUA_TTABLE: return is_array(L, index) ? cJSON_CreateArray() : cJSON_CreateObject();
    default:
        if (!lua_islightuserdata(L, index) || lua_touserdata(L, index)) {
            failure_raise(L, "invalid_options", "JSON cannot hold a %s", luaL_typename(L, index));
        }
        return cJSON_CreateNull();
    }
}

static int by_name(const void *left, const void *right) {
    return strcmp((*(cJSON *const *)left)->string, (*(cJSON *const *)right)->string);
}

// Sorted keys make equal tables give equal text.
static void sort_members(cJSON *object, struct buffer *members) {
    buffer_clear(members);
    size_t count = 0;
    for (; object->child; count++) {
        buffer_append(members, &(cJSON *){cJSON_DetachItemViaPointer(object, object->child)},
                      sizeof(cJSON *));
    }
    cJSON **sorted = (cJSON **)buffer_data(members);
    if (count > 1) {
        qsort(sorted, count, sizeof(cJSON *), by_name);
    }
    for (size_t i = 0; i < count; i++) {
        cJSON_AddItemToArray(object, sorted[i]);
    }
}

static void fill_item(lua_State *L, int index, cJSON *item, struct work *work, int depth);

// Takes the value on top of the stack. It joins the tree before it is filled, so that the tree owns
// it.
static cJSON *add_child(lua_State *L, cJSON *parent, struct work *work, int depth) {
    cJSON *child = create_item(L, lua_gettop(L), work);
    cJSON_AddItemToArray(parent, child);
    fill_item(L, lua_gettop(L), child, work, depth + 1);
    lua_pop(L, 1);
    return child;
}

static void fill_item(lua_State *L, int index, cJSON *item, struct work *work, int depth) {
    if (!lua_istable(L, index)) {
        return;
    }
    if (depth == DEEPEST) {
        failure_raise(L, "invalid_options", "the table is nested over %d deep, or holds itself",
                      DEEPEST);
    }
    luaL_checkstack(L, 8, NULL);
    if (cJSON_IsArray(item)) {
        for (lua_Integer i = 1, count = (lua_Integer)lua_rawlen(L, index); i <= count; i++) {
            lua_rawgeti(L, index, i);
            add_child(L, item, work, depth);
        }
        return;
    }
    for (lua_pushnil(L); lua_next(L, index);) {
        cJSON *child = add_child(L, item, work, depth);
        child->string = memory_copy_text(to_text(L, -1, work));
    }
    sort_members(item, &work->members);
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
    if (strchr(work->printed, HIDDEN_NUL[0])) {
        luaL_gsub(L, work->printed, HIDDEN_NUL, ESCAPED_NUL);
    } else {
        lua_pushstring(L, work->printed);
    }
    return 1;
}

static void push_text(lua_State *L, const char *text) {
    if (!strchr(text, HIDDEN_NUL[0])) {
        lua_pushstring(L, text);
        return;
    }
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
static const char *mend_escapes(const char *source, struct buffer *text) {
    if (!strstr(source, "\\u")) {
        return source;
    }
    const char *copied = source;
    for (const char *escape = source; (escape = strchr(escape, '\\')) && escape[1]; escape += 2) {
        long unit = escape[1] == 'u' ? escaped_unit(escape) : -1;
        bool surrogate = unit >= 0xD800 && unit <= 0xDFFF;
        if (surrogate && unit < 0xDC00 &&
            (escaped_unit(escape + ESCAPE_SIZE) & ~0x3FFL) == 0xDC00) {
            escape += ESCAPE_SIZE;
        } else if (surrogate || unit == 0) {
            const char *mended = surrogate ? UTF8_REPLACEMENT : HIDDEN_NUL;
            buffer_append(text, copied, (size_t)(escape - copied));
            buffer_append_text(text, mended);
            copied = escape + ESCAPE_SIZE;
        }
    }
    buffer_append(text, copied, strlen(copied) + 1);
    return buffer_data(text);
}

static int l_decode(lua_State *L) {
    size_t size;
    const char *source = luaL_checklstring(L, 1, &size);
    if (!is_plain_text(source, size)) {
        return failure_raise(L, "invalid_options", "the JSON is not UTF-8 text");
    }
    struct work *work = push_work(L);
    const char *mended = mend_escapes(source, &work->text);
    const char *stop = mended;
    work->tree = cJSON_ParseWithOpts(mended, &stop, true);
    if (!work->tree) {
        int line = 1;
        for (const char *at = mended; at < stop; at++) {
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

int luaopen_moonbox_core_json(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"encode", l_encode}, {"decode", l_decode}, {"array", l_array}, {0}};
    luaL_newmetatable(L, ARRAY_MARK);
    luaL_newlib(L, functions);
    lua_pushlightuserdata(L, NULL);
    lua_setfield(L, -2, "null");
    return 1;
}
