---Tries each fix in a fork of its own, side by side, and prints the smallest patch that passes the tests.
---usage: moonbox script best.lua FOLDER TEST_COMMAND FIX_COMMAND...
local moonbox = require "moonbox"

local folder, test, fixes = arg[1] and moonbox.fs.realPath(arg[1]), arg[2], { table.unpack(arg, 3) }
if not (folder and fixes[1]) then
  io.stderr:write "usage: moonbox script best.lua FOLDER TEST_COMMAND FIX_COMMAND...\n"
  os.exit(2)
end

local original <close> = moonbox.defineSandbox({ workspace = folder }):createScoped()

---@param fix string
---@return string|false patch False unless the tests pass with it.
local function attempt(fix)
  local fork = original:fork()
  local _ <close> = setmetatable({}, { -- a fork lasts until it is destroyed
    __close = function()
      fork:destroy()
    end,
  })
  if fork:run(fix).exitCode ~= 0 then
    return false
  end
  local patch = fork:diff(nil, { patch = true }) --[[@as string]]
  return fork:run(test).exitCode == 0 and patch
end

local attempts = {}
for index, fix in ipairs(fixes) do
  attempts[index] = function()
    return attempt(fix)
  end
end

local best
for index, patch in ipairs(moonbox.all(attempts)) do
  io.stderr:write(patch and "passes: " or "fails:  ", fixes[index], "\n")
  if patch and (not best or #patch < #best) then
    best = patch
  end
end
io.write(best or "")
os.exit(best and 0 or 1)
