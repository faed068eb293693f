// moonbox.core.passage: finds a passage in a text whatever their line endings, and says where it
// stands in the text as it is. So an edit leaves every other byte alone.
#include "base/memory.h"
#include "runtime/binding.h"

#include <stdbool.h>
#include <string.h>

enum { MARK_STEP = 4096 };

// Reads a text with its differences folded away.
struct reader {
    const char *at;
    const char *end;
    bool loose;              // also folds blanks at a line's end, and typographic characters
    const char *blanks_stay; // the blanks up to here are known not to end a line
};

// The ASCII character that stands for a typographic quote, dash or space; 0 for any other.
static char plain_form(const unsigned char *at, size_t left, size_t *size) {
    static const struct {
        unsigned first, last;
        char plain;
    } forms[] = {{0x00A0, 0x00A0, ' '},  {0x2000, 0x200A, ' '}, {0x2010, 0x2015, '-'},
                 {0x2018, 0x201B, '\''}, {0x201C, 0x201F, '"'}, {0x202F, 0x202F, ' '},
                 {0x205F, 0x205F, ' '},  {0x2212, 0x2212, '-'}, {0x3000, 0x3000, ' '}};
    *size = *at == 0xC2 ? 2 : *at == 0xE2 || *at == 0xE3 ? 3 : 0;
    if (*size == 0 || *size > left) {
        return 0;
    }
    unsigned code =
        *size == 2 ? at[1] : (at[0] & 0xFU) << 12 | (at[1] & 0x3FU) << 6 | (at[2] & 0x3FU);
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        if (forms[i].first <= code && code <= forms[i].last) {
            return forms[i].plain;
        }
    }
    return 0;
}

static void skip_trailing_blanks(struct reader *reader) {
    if (reader->loose && reader->at >= reader->blanks_stay) {
        const char *after = reader->at + strspn(reader->at, " \t"); // Lua's strings end in a NUL
        reader->blanks_stay = after;
        reader->at = *after == '\n' || *after == '\r' ? after : reader->at;
    }
}

static char next_byte(struct reader *reader) {
    skip_trailing_blanks(reader);
    const char *at = reader->at;
    size_t size = 0;
    char plain = reader->loose
                     ? plain_form((const unsigned char *)at, (size_t)(reader->end - at), &size)
                     : 0;
    reader->at += plain ? size : at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    return plain ? plain : *at == '\r' ? '\n' : *at;
}

// A text with its differences folded away, and the way back to it.
struct folded {
    const char *bytes;
    size_t size;
    struct reader original;
    struct reader *marks; // where each MARK_STEP bytes start; NULL where nothing needed folding
};

// It is a userdata that is left on the stack. The string at `index` must outlast it.
static const struct folded *fold(lua_State *L, int index, bool loose) {
    size_t size;
    const char *text = luaL_checklstring(L, index, &size);
    struct reader reader = {text, text + size, loose, text};
    bool is_needed = loose || memchr(text, '\r', size);
    size_t mark_count = size / MARK_STEP + 1;
    size_t room = is_needed ? mark_count * sizeof reader + size : 0;
    struct folded *folded = lua_newuserdatauv(L, sizeof *folded + room, 0);
    *folded = (struct folded){text, size, reader, NULL};
    if (is_needed) {
        struct reader *marks = (struct reader *)(folded + 1);
        char *bytes = (char *)(marks + mark_count);
        marks[0] = reader;
        for (size = 0; reader.at < reader.end;) {
            bytes[size++] = next_byte(&reader);
            if (size % MARK_STEP == 0) {
                marks[size / MARK_STEP] = reader;
            }
        }
        *folded = (struct folded){bytes, size, marks[0], marks};
    }
    return folded;
}

// Stands where the folded byte at `offset` comes from.
static struct reader reader_at(const struct folded *text, size_t offset) {
    struct reader reader = text->original;
    if (!text->marks) {
        reader.at += offset;
        return reader;
    }
    reader = text->marks[offset / MARK_STEP];
    for (size_t left = offset % MARK_STEP; left > 0; left--) {
        next_byte(&reader);
    }
    return reader;
}

// The upvalues are the text and its folded form.
static int l_find(lua_State *L) {
    const struct folded *text = lua_touserdata(L, lua_upvalueindex(2));
    const struct folded *wanted = fold(L, 1, text->original.loose);
    const char *found =
        wanted->size > 0 ? memmem(text->bytes, text->size, wanted->bytes, wanted->size) : NULL;
    if (!found) {
        return 0;
    }
    size_t offset = (size_t)(found - text->bytes);
    struct reader start = reader_at(text, offset);
    skip_trailing_blanks(&start);
    lua_pushinteger(L, start.at - text->original.at + 1);
    lua_pushinteger(L, reader_at(text, offset + wanted->size).at - text->original.at);
    lua_pushboolean(L, !memmem(found + 1, text->size - offset - 1, wanted->bytes, wanted->size));
    return 3;
}

static int l_finder(lua_State *L) {
    bool loose = lua_toboolean(L, 2);
    lua_settop(L, 1);
    fold(L, 1, loose);
    lua_pushcclosure(L, l_find, 2);
    return 1;
}

int luaopen_moonbox_core_passage(lua_State *L) {
    static const luaL_Reg functions[] = {{"finder", l_finder}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
