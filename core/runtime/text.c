// moonbox.core.text: work on texts that may be large, and text cut to the size that the agent
// tools show.
#include "base/buffer.h"
#include "base/bytes.h"
#include "base/utf8.h"
#include "runtime/binding.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <xxhash.h>

#define TAIL_CLASS "moonbox.Tail"
#define CUT_MARK " [truncated]"

enum {
    MOST_LINES = 2000,
    MOST_BYTES = 50 << 10, // of whole lines, each with its LF
    MOST_UNITS = 2000,     // of UTF-16, in one line
    // A line this long is sure to be cut, whatever follows.
    LONGEST_RAW_LINE = 4 * (MOST_UNITS + 1),
    LONGEST_CLIPPED_LINE = 3 * MOST_UNITS + sizeof CUT_MARK,
    // Raw lines of this size are more than MOST_BYTES once they are clipped.
    ENOUGH_RAW_BYTES = 5 * MOST_BYTES,
};

// Writes the line as valid UTF-8 of bounded length, and returns its size.
static size_t clip(const char *line, size_t size, char clipped[LONGEST_CLIPPED_LINE]) {
    if (size <= MOST_UNITS && utf8_is_valid(line, size)) {
        memcpy(clipped, line, size);
        return size;
    }
    char *end = clipped;
    for (size_t done = 0, units = 0; done < size;) {
        int32_t character;
        size_t step = utf8_decode(line + done, size - done, &character);
        units += step == 4 ? 2 : 1;
        if (units > MOST_UNITS) {
            end = mempcpy(end, CUT_MARK, strlen(CUT_MARK));
            break;
        }
        end = character == UTF8_INVALID ? stpcpy(end, UTF8_REPLACEMENT)
                                        : mempcpy(end, line + done, step);
        done += step;
    }
    return (size_t)(end - clipped);
}

static int l_clip(lua_State *L) {
    size_t size;
    const char *line = luaL_checklstring(L, 1, &size);
    char clipped[LONGEST_CLIPPED_LINE];
    lua_pushlstring(L, clipped, clip(line, size, clipped));
    return 1;
}

static size_t line_size(const char *line, const char *end) {
    const char *feed = memchr(line, '\n', (size_t)(end - line));
    return (size_t)((feed ? feed : end) - line);
}

// Writes "12: " so that it stops at `end`, and returns its start.
static char *put_label(char *end, lua_Integer number) {
    *--end = ' ';
    *--end = ':';
    do {
        *--end = (char)('0' + number % 10);
    } while ((number /= 10) > 0);
    return end;
}

static int l_page(lua_State *L) {
    enum { LABEL_ROOM = 24 };
    size_t size;
    const char *line = luaL_checklstring(L, 1, &size);
    const char *end = line + size;
    lua_Integer first = luaL_checkinteger(L, 2);
    lua_Integer most = luaL_checkinteger(L, 3);
    size_t total = bytes_count(line, size, '\n') + (size > 0 && end[-1] != '\n');
    lua_Integer shown = 0;
    luaL_Buffer page;
    luaL_buffinit(L, &page);
    for (lua_Integer number = 1; line < end && shown < most; line += size + 1, number++) {
        size = line_size(line, end);
        if (number < first) {
            continue;
        }
        char row[LABEL_ROOM + LONGEST_CLIPPED_LINE];
        char *start = put_label(row + LABEL_ROOM, number);
        if (shown > 0) {
            *--start = '\n';
        }
        size_t row_size = (size_t)(row + LABEL_ROOM - start) + clip(line, size, row + LABEL_ROOM);
        if (luaL_bufflen(&page) + row_size + 1 > MOST_BYTES) {
            most = shown;
        } else {
            luaL_addlstring(&page, start, row_size);
            shown++;
        }
    }
    luaL_pushresult(&page);
    lua_pushinteger(L, shown);
    lua_pushinteger(L, (lua_Integer)total);
    return 3;
}

// The end of a stream, in bounded memory.
struct tail {
    struct buffer lines; // each no longer than LONGEST_RAW_LINE
    size_t open_size;    // of the last line, while it has no LF
    lua_Integer ended_lines;
};

static int l_tail_add(lua_State *L) {
    struct tail *tail = luaL_checkudata(L, 1, TAIL_CLASS);
    size_t size;
    const char *at = luaL_checklstring(L, 2, &size);
    const char *end = at + size;
    char *const room = buffer_reserve(&tail->lines, size);
    char *kept = room;
    while (at < end) {
        size = line_size(at, end);
        size_t left = LONGEST_RAW_LINE - tail->open_size;
        kept = mempcpy(kept, at, size < left ? size : left);
        tail->open_size += size < left ? size : left;
        if ((at += size) < end) {
            *kept++ = *at++;
            tail->open_size = 0;
            tail->ended_lines++;
        }
    }
    buffer_commit(&tail->lines, (size_t)(kept - room));
    if (buffer_size(&tail->lines) > (size_t)2 * ENOUGH_RAW_BYTES) {
        // The line that this cuts in two is too far back to be shown.
        buffer_consume(&tail->lines, buffer_size(&tail->lines) - ENOUGH_RAW_BYTES);
    }
    return 0;
}

static int l_tail_result(lua_State *L) {
    struct tail *tail = luaL_checkudata(L, 1, TAIL_CLASS);
    char result[MOST_BYTES];
    char *start = result + sizeof result;
    const char *lines = buffer_data(&tail->lines);
    size_t left = buffer_size(&tail->lines);
    lua_Integer shown = 0;
    for (size_t used = 0; left > 0 && shown < MOST_LINES; shown++) {
        bool ended = lines[left - 1] == '\n';
        const char *feed = memrchr(lines, '\n', left - ended);
        size_t from = feed ? (size_t)(feed + 1 - lines) : 0;
        char clipped[LONGEST_CLIPPED_LINE];
        size_t size = clip(lines + from, left - ended - from, clipped);
        if ((used += size + 1) > MOST_BYTES) {
            break;
        }
        clipped[size] = '\n';
        start = memcpy(start - size - ended, clipped, size + ended);
        left = from;
    }
    lua_pushlstring(L, start, (size_t)(result + sizeof result - start));
    lua_pushinteger(L, shown);
    lua_pushinteger(L, tail->ended_lines + (tail->open_size > 0));
    return 3;
}

static int l_tail_close(lua_State *L) {
    struct tail *tail = luaL_checkudata(L, 1, TAIL_CLASS);
    buffer_free(&tail->lines);
    return 0;
}

static int l_tail(lua_State *L) {
    static const luaL_Reg methods[] = {
        {"add", l_tail_add}, {"result", l_tail_result}, {"close", l_tail_close}, {0}};
    binding_new(L, TAIL_CLASS, sizeof(struct tail), 0, methods);
    return 1;
}

// Compact JSON has no control characters, so this is all that it takes to make it a JSON string.
static int l_quote_json(lua_State *L) {
    size_t size;
    const char *json = luaL_checklstring(L, 1, &size);
    luaL_Buffer quoted;
    char *const start = luaL_buffinitsize(L, &quoted, 2 * size + 2);
    char *end = start;
    *end++ = '"';
    for (const char *at = json; at < json + size; at++) {
        size_t plain = strcspn(at, "\"\\");
        end = mempcpy(end, at, plain);
        if (*(at += plain)) {
            *end++ = '\\';
            *end++ = *at;
        }
    }
    *end++ = '"';
    luaL_pushresultsize(&quoted, (size_t)(end - start));
    return 1;
}

static int l_find_invalid(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    size_t valid = utf8_valid_size(bytes, size);
    lua_pushinteger(L, (lua_Integer)valid + 1);
    return valid < size;
}

static int l_checksum(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    XXH128_canonical_t sum;
    XXH128_canonicalFromHash(&sum, XXH3_128bits(bytes, size));
    lua_pushlstring(L, (const char *)sum.digest, sizeof sum.digest);
    return 1;
}

// table.concat fills a buffer and then copies that. lua_concat writes straight into the result.
static int l_join(lua_State *L) {
    enum { MOST_AT_ONCE = 50000 }; // the stack has room for a million
    luaL_checktype(L, 1, LUA_TTABLE);
    lua_settop(L, 1);
    for (lua_Integer i = 1; lua_rawgeti(L, 1, i) != LUA_TNIL; i++) {
        luaL_checkstack(L, 1, NULL);
        if (i % MOST_AT_ONCE == 0) {
            lua_concat(L, MOST_AT_ONCE);
        }
    }
    lua_pop(L, 1);
    lua_concat(L, lua_gettop(L) - 1);
    return 1;
}

int luaopen_moonbox_core_text(lua_State *L) {
    static const luaL_Reg functions[] = {{"clip", l_clip},
                                         {"page", l_page},
                                         {"tail", l_tail},
                                         {"quoteJson", l_quote_json},
                                         {"findInvalid", l_find_invalid},
                                         {"join", l_join},
                                         {"checksum", l_checksum},
                                         {0}};
    luaL_newlib(L, functions);
    binding_set_integer(L, "MOST_BYTES", MOST_BYTES);
    return 1;
}
