-- usage: lua embed.lua OUTPUT SOURCE...
-- Writes the table of core/runtime/modules.h.

---@type { name: string, declaration: string, entry: string }[]
local modules = {}

---lua/moonbox/a/b.lua is moonbox.a.b, and providers/a/init.lua is moonbox.providers.a.
---@param path string
local function addLuaModule(path)
  local file = path:gsub("^lua/", ""):gsub("^providers/", "moonbox/providers/")
  local name = file:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  local source = assert(io.open(path)):read "a"
  local bytecode = string.dump(assert(load(source, "=" .. file)))
  local symbol = "bytecode_" .. #modules
  local digits = bytecode:gsub(".", function(byte)
    return byte:byte() .. ","
  end)
  modules[#modules + 1] = {
    name = name,
    declaration = ("static const unsigned char %s[] = {%s};\n"):format(symbol, digits),
    entry = ("NULL, %s, sizeof %s"):format(symbol, symbol),
  }
end

---@param path string
local function addCModules(path)
  for symbol in assert(io.open(path)):read("a"):gmatch "\nint (luaopen_moonbox_[%w_]+)%(" do
    modules[#modules + 1] = {
      name = symbol:sub(#"luaopen_" + 1):gsub("_", "."),
      declaration = ("int %s(lua_State *L);\n"):format(symbol),
      entry = symbol .. ", NULL, 0",
    }
  end
end

for index = 2, #arg do
  if arg[index]:find "%.lua$" then
    addLuaModule(arg[index])
  else
    addCModules(arg[index])
  end
end
table.sort(modules, function(a, b)
  return a.name < b.name
end)

local output = assert(io.open(arg[1], "w"))
output:write '#include "runtime/modules.h"\n'
for _, module in ipairs(modules) do
  output:write(module.declaration)
end
output:write "const struct module embedded_modules[] = {\n"
for _, module in ipairs(modules) do
  output:write(('{"%s", %s},\n'):format(module.name, module.entry))
end
output:write("};\nconst size_t embedded_module_count = ", #modules, ";\n")
assert(output:close())
