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
  local chunk = assert(load(source, "=" .. file))
  local declaration, entry = "", "NULL"
  for _, strip in ipairs { true, false } do
    local symbol = ("bytecode_%d_%s"):format(#modules, strip)
    local digits = string.dump(chunk, strip):gsub(".", function(byte)
      return byte:byte() .. ","
    end)
    -- Sections keep what every run reads together, on few pages.
    local form = 'static const unsigned char %s[] __attribute__((section(".rodata.%s"))) = {%s};\n'
    declaration = declaration .. form:format(symbol, strip and "stripped" or "with_lines", digits)
    entry = entry .. (", {%s, sizeof %s}"):format(symbol, symbol)
  end
  modules[#modules + 1] = { name = name, declaration = declaration, entry = entry }
end

---@param path string
local function addCModules(path)
  for symbol in assert(io.open(path)):read("a"):gmatch "\nint (luaopen_moonbox_[%w_]+)%(" do
    modules[#modules + 1] = {
      name = symbol:sub(#"luaopen_" + 1):gsub("_", "."),
      declaration = ("int %s(lua_State *L);\n"):format(symbol),
      entry = symbol .. ", {NULL, 0}, {NULL, 0}",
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
