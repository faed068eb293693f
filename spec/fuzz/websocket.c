// websocket.lua tells what must hold.
//
// sources: core/websocket/module.c
// libraries: lua_fuzzing wslay websocket_nettle
#include "lua_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct lua_target target = {.script = "spec/fuzz/websocket.lua",
                                .extension = "moonbox.extension.websocket",
                                .open = moonbox_extension_open};
    return lua_fuzzing_feed(target, data, size);
}
