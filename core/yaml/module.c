// moonbox.extension.yaml: reads the first document of a YAML text, through libyaml.
#include "runtime/binding.h"

#include <stdbool.h>
#include <string.h>
#include <yaml.h>

enum { DEEPEST = 100, TEXT = 1, ANCHORS = 3 }; // the last two are places on the stack

// A userdata owns it, so that raising leaks nothing.
struct reader {
    yaml_parser_t parser;
    yaml_event_t event;
};

static int l_release(lua_State *L) {
    struct reader *reader = lua_touserdata(L, 1);
    yaml_event_delete(&reader->event);
    yaml_parser_delete(&reader->parser);
    return 0;
}

static int refuse(lua_State *L, const char *problem, yaml_mark_t mark) {
    return failure_raise(L, "invalid_options", "line %d: %s", (int)mark.line + 1, problem);
}

static yaml_event_type_t advance(lua_State *L, struct reader *reader) {
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event)) {
        const char *problem = reader->parser.problem;
        refuse(L, problem ? problem : "not enough memory", reader->parser.problem_mark);
    }
    return reader->event.type;
}

static bool is_among(const char *text, const char *const *words) {
    while (*words && strcmp(text, *words) != 0) {
        words++;
    }
    return *words != NULL;
}

static void push_scalar(lua_State *L, const yaml_event_t *event, bool is_key) {
    static const char *const nulls[] = {"", "~", "null", "Null", "NULL", NULL};
    static const char *const truths[] = {"true", "True", "TRUE", NULL};
    static const char *const falsehoods[] = {"false", "False", "FALSE", NULL};
    const char *text = (const char *)event->data.scalar.value;
    bool is_typed = event->data.scalar.plain_implicit && !is_key;
    if (is_typed && is_among(text, nulls)) {
        lua_pushnil(L);
    } else if (is_typed && (is_among(text, truths) || is_among(text, falsehoods))) {
        lua_pushboolean(L, is_among(text, truths));
    } else {
        lua_pushlstring(L, text, event->data.scalar.length);
    }
}

static void note_anchor(lua_State *L, const yaml_char_t *anchor) {
    if (anchor) {
        lua_pushvalue(L, -1);
        lua_setfield(L, ANCHORS, (const char *)anchor);
    }
}

// Pushes the value that starts at the current event.
// NOLINTNEXTLINE(misc-no-recursion): DEEPEST bounds it
static void push_value(lua_State *L, struct reader *reader, int depth, bool is_key) {
    const yaml_event_t *event = &reader->event;
    luaL_checkstack(L, 4, NULL);
    if (depth > DEEPEST) {
        refuse(L, "the nesting is over the limit of 100 levels", event->start_mark);
    } else if (event->type == YAML_ALIAS_EVENT) {
        if (lua_getfield(L, ANCHORS, (const char *)event->data.alias.anchor) == LUA_TNIL) {
            refuse(L, "an alias names no value", event->start_mark);
        }
    } else if (event->type == YAML_SCALAR_EVENT) {
        push_scalar(L, event, is_key);
        note_anchor(L, event->data.scalar.anchor);
    } else if (event->type == YAML_SEQUENCE_START_EVENT) {
        lua_newtable(L);
        note_anchor(L, event->data.sequence_start.anchor);
        while (advance(L, reader) != YAML_SEQUENCE_END_EVENT) {
            push_value(L, reader, depth + 1, false);
            lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
        }
    } else {
        lua_newtable(L);
        note_anchor(L, event->data.mapping_start.anchor);
        while (advance(L, reader) != YAML_MAPPING_END_EVENT) {
            push_value(L, reader, depth + 1, true);
            advance(L, reader);
            push_value(L, reader, depth + 1, false);
            lua_rawset(L, -3);
        }
    }
}

static int l_decode(lua_State *L) {
    static const luaL_Reg methods[] = {{"close", l_release}, {0}};
    size_t size;
    const char *text = luaL_checklstring(L, TEXT, &size);
    lua_settop(L, TEXT);
    struct reader *reader = binding_new(L, "moonbox.YamlReader", sizeof *reader, 0, methods);
    lua_toclose(L, -1);
    lua_newtable(L);
    if (!yaml_parser_initialize(&reader->parser)) {
        return luaL_error(L, "not enough memory");
    }
    yaml_parser_set_input_string(&reader->parser, (const unsigned char *)text, size);
    advance(L, reader); // the start of the stream
    if (advance(L, reader) != YAML_DOCUMENT_START_EVENT) {
        return 0;
    }
    advance(L, reader);
    push_value(L, reader, 1, false);
    advance(L, reader); // finds what is wrong after the value
    return 1;
}

int moonbox_extension_open(lua_State *L) {
    static const luaL_Reg functions[] = {{"decode", l_decode}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
