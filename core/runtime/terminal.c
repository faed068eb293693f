// The user's own terminal.
#include "runtime/binding.h"

#include <stdbool.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

static struct termios original;
static bool is_raw;

static void restore(void) {
    if (is_raw) {
        tcsetattr(STDIN_FILENO, TCSADRAIN, &original);
        is_raw = false;
    }
}

static int l_is_terminal(lua_State *L) {
    lua_pushboolean(L, isatty((int)luaL_checkinteger(L, 1)));
    return 1;
}

static int l_size(lua_State *L) {
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        struct winsize size;
        if (ioctl(fd, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
            lua_pushinteger(L, size.ws_col);
            lua_pushinteger(L, size.ws_row);
            return 2;
        }
    }
    return 0;
}

static int l_set_raw(lua_State *L) {
    restore();
    if (lua_toboolean(L, 1) && tcgetattr(STDIN_FILENO, &original) == 0) {
        struct termios raw = original;
        cfmakeraw(&raw);
        is_raw = tcsetattr(STDIN_FILENO, TCSADRAIN, &raw) == 0;
    }
    return 0;
}

int luaopen_moonbox_core_terminal(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"isTerminal", l_is_terminal}, {"size", l_size}, {"setRaw", l_set_raw}, {0}};
    atexit(restore);
    luaL_newlib(L, functions);
    return 1;
}
