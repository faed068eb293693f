-- usage: lua embed.lua OUTPUT SOURCE...
-- Writes the tables of core/runtime/modules.h.

---What a plain `moonbox run` loads. Kept side by side, it costs fewer page faults.
local FIRST = [[
  cli cli.arguments cli.command cli.foreground cli.interrupts cli.target cli.verbs.run definition errors
  host.guest identity lifecycle network options paths providers.native registry sandbox sandbox.jobs schema
  sessions state store tables tasks transport
  source creation providers.native.host_image host.ids providers.native.plan removal scoped
]]

---@type { name: string, chunk: function, stripped?: string }[], string[]
local modules, openers = {}, {}

---lua/moonbox/a/b.lua is moonbox.a.b, and providers/a/init.lua is moonbox.providers.a.
---@param path string
local function addLuaModule(path)
  local file = path:gsub("^lua/", ""):gsub("^providers/", "moonbox/providers/")
  modules[#modules + 1] = {
    name = file:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", "."),
    chunk = assert(load(assert(io.open(path)):read "a", "=" .. file)),
  }
end

for index = 2, #arg do
  if arg[index]:find "%.lua$" then
    addLuaModule(arg[index])
  else
    for symbol in assert(io.open(arg[index])):read("a"):gmatch "\nint (luaopen_moonbox_[%w_]+)%(" do
      openers[#openers + 1] = symbol
    end
  end
end
table.sort(modules, function(a, b)
  return a.name < b.name
end)

local pieces, size = {}, 0

---@param bytes string
---@return integer offset
local function append(bytes)
  pieces[#pieces + 1], size = bytes, size + #bytes
  return size - #bytes
end

---@param chunk function
---@param strip boolean
---@return string # The initializer of a `struct bytecode`.
local function appendBytecode(chunk, strip)
  local bytes = string.dump(chunk, strip)
  return ("{%d, %d}"):format(append(bytes), #bytes)
end

local byName, nameOffsets = {}, {}
for index, module in ipairs(modules) do
  byName[module.name], nameOffsets[index] = module, append(module.name .. "\0")
end
for name in FIRST:gmatch "%S+" do
  local module = assert(byName["moonbox." .. name], "FIRST names no module: " .. name)
  module.stripped = appendBytecode(module.chunk, true)
end

local output = assert(io.open(arg[1], "w"))
output:write '#include "runtime/modules.h"\n'
for _, symbol in ipairs(openers) do
  output:write(("int %s(lua_State *L);\n"):format(symbol))
end
output:write "const luaL_Reg embedded_c_modules[] = {\n"
for _, symbol in ipairs(openers) do
  output:write(('{"%s", %s},\n'):format(symbol:sub(#"luaopen_" + 1):gsub("_", "."), symbol))
end
output:write "{0}};\nconst struct module embedded_modules[] = {\n"
for index, module in ipairs(modules) do
  local stripped = module.stripped or appendBytecode(module.chunk, true)
  output:write(("{%d, %s, %s},\n"):format(nameOffsets[index], stripped, appendBytecode(module.chunk, false)))
end
output:write("};\nconst size_t embedded_module_count = ", #modules, ";\nconst char embedded_bytes[] =\n")
for _, bytes in ipairs(pieces) do
  local escaped = bytes:gsub(".", function(byte)
    return ("\\%o"):format(byte:byte())
  end)
  output:write('"', escaped, '"\n')
end
output:write ";\n"
assert(output:close())
