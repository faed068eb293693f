// Protocol messages as Lua tables.
#pragma once

#include "protocol/frame.h"

#include <lua.h>

enum frame_type link_check_type(lua_State *L, int index);
const char *link_type_name(enum frame_type type);

// Appends a frame with the fields of the table at `index`, which may be absent. Raises before it
// appends anything.
void link_encode(lua_State *L, int index, struct buffer *buffer, enum frame_type type,
                 uint32_t channel);

void link_push_message(lua_State *L, const struct message *message);
