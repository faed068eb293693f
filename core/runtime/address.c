// Host names and IP addresses. An address is a string of 16 bytes; IPv4 is in its mapped form.
#include "base/endpoint.h"
#include "base/host_name.h"
#include "runtime/binding.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <string.h>

static int l_name(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    char name[HOST_NAME_SIZE];
    lua_pushstring(L, host_name_normalize(text, size, name) ? name : NULL);
    return 1;
}

static int l_parse(lua_State *L) {
    size_t size;
    const char *text = luaL_checklstring(L, 1, &size);
    struct in6_addr address = address_from_ipv4(0);
    bool parsed = strlen(text) == size && (inet_pton(AF_INET, text, &address.s6_addr32[3]) == 1 ||
                                           inet_pton(AF_INET6, text, &address) == 1);
    if (parsed) {
        lua_pushlstring(L, (const char *)&address, sizeof address);
    } else {
        lua_pushnil(L);
    }
    return 1;
}

static int l_format(lua_State *L) {
    size_t size;
    const char *bytes = luaL_checklstring(L, 1, &size);
    struct in6_addr address;
    luaL_argcheck(L, size == sizeof address, 1, "is no address");
    memcpy(&address, bytes, size);
    char text[INET6_ADDRSTRLEN];
    lua_pushstring(L, IN6_IS_ADDR_V4MAPPED(&address)
                          ? inet_ntop(AF_INET, &address.s6_addr32[3], text, sizeof text)
                          : inet_ntop(AF_INET6, &address, text, sizeof text));
    return 1;
}

static int l_own(lua_State *L) {
    struct ifaddrs *list;
    lua_newtable(L);
    if (getifaddrs(&list) < 0) {
        return failure_raise_errno(L, "cannot list the host's addresses");
    }
    for (const struct ifaddrs *item = list; item; item = item->ifa_next) {
        struct endpoint own;
        if (item->ifa_addr && endpoint_from_socket(item->ifa_addr, &own)) {
            lua_pushlstring(L, (const char *)&own.address, sizeof own.address);
            lua_pushboolean(L, true);
            lua_rawset(L, -3);
        }
    }
    freeifaddrs(list);
    return 1;
}

int luaopen_moonbox_core_address(lua_State *L) {
    static const luaL_Reg functions[] = {
        {"name", l_name}, {"parse", l_parse}, {"format", l_format}, {"own", l_own}, {0}};
    luaL_newlib(L, functions);
    return 1;
}
