// The parts of the extension's Lua interface. lua/types/gateway.lua describes it.
#pragma once

#include "gateway/gateway.h"
#include "runtime/binding.h"

// questions.c
// Pushes the event as a table. False, with nothing pushed, where its subject is gone.
bool question_push(lua_State *L, const struct gateway *gateway, const struct event *event);
// Applies the answer at `index`; anything but a table refuses.
void question_answer(lua_State *L, struct gateway *gateway, struct subject *subject, int index);

// resolver.c
int l_resolve(lua_State *L);

// regex.c
int l_regex(lua_State *L);
