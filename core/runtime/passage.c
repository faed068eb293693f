// moonbox.core.passage: finds a passage in a text whatever their line endings, and says where it
// stands in the text as it is. So an edit leaves every other byte alone.
#include "base/memory.h"
#include "runtime/binding.h"

#include <stdbool.h>
#include <string.h>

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

static struct reader check_reader(lua_State *L, int index, bool loose) {
    size_t size;
    const char *text = luaL_checklstring(L, index, &size);
    return (struct reader){text, text + size, loose, text};
}

static bool needs_folding(struct reader reader) {
    return reader.loose || memchr(reader.at, '\r', (size_t)(reader.end - reader.at));
}

// A userdata that is left on the stack may own the result.
static const char *fold(lua_State *L, struct reader reader, size_t *size) {
    *size = (size_t)(reader.end - reader.at);
    if (!needs_folding(reader)) {
        return reader.at;
    }
    char *folded = lua_newuserdatauv(L, *size, 0);
    for (*size = 0; reader.at < reader.end;) {
        folded[(*size)++] = next_byte(&reader);
    }
    return folded;
}

static void advance(struct reader *reader, size_t count, bool folded) {
    for (; folded && count > 0; count--) {
        next_byte(reader);
    }
    reader->at += count;
}

static int l_find(lua_State *L) {
    bool loose = lua_toboolean(L, 3);
    struct reader text = check_reader(L, 1, loose);
    const char *original = text.at;
    size_t wanted_size;
    size_t size;
    const char *wanted = fold(L, check_reader(L, 2, loose), &wanted_size);
    const char *folded = fold(L, text, &size);
    const char *found = wanted_size > 0 ? memmem(folded, size, wanted, wanted_size) : NULL;
    if (!found) {
        return 0;
    }
    size_t offset = (size_t)(found - folded);
    advance(&text, offset, folded != original);
    skip_trailing_blanks(&text);
    lua_pushinteger(L, text.at - original + 1);
    advance(&text, wanted_size, folded != original);
    lua_pushinteger(L, text.at - original);
    lua_pushboolean(L, !memmem(found + 1, size - offset - 1, wanted, wanted_size));
    return 3;
}

int luaopen_moonbox_core_passage(lua_State *L) {
    static const luaL_Reg functions[] = {{"find", l_find}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
