// event_stream.lua tells what must hold.
//
// sources: core/splitter/splitter.c
// libraries: lua_fuzzing
#include "lua_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct lua_target target = {.script = "spec/fuzz/event_stream.lua",
                                .extension = "moonbox.extension.splitter",
                                .open = moonbox_extension_open};
    return lua_fuzzing_feed(target, data, size);
}
