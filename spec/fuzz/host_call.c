// host_call.lua tells what must hold.
//
// libraries: lua_fuzzing
#include "lua_fuzzing.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct lua_target target = {.script = "spec/fuzz/host_call.lua"};
    return lua_fuzzing_feed(target, data, size);
}
