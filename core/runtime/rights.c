#include "base/id_maps.h"
#include "runtime/binding.h"

#include <signal.h>
#include <sys/prctl.h>

static int l_acquire(lua_State *L) {
    struct error error;
    if (!lua_isnoneornil(L, 1) &&
        id_maps_acquire_rights(binding_check_text(L, 1), binding_check_text(L, 2), &error) < 0) {
        return failure_raise_error(L, &error);
    }
    // Its caller holds the locks on what it changes.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    return 0;
}

int luaopen_moonbox_core_rights(lua_State *L) {
    static const luaL_Reg functions[] = {{"acquire", l_acquire}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
