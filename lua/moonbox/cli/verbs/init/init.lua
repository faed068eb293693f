---The verb `init`. A file verbs/init.lua would be the module of the folder itself.
local errors = require "moonbox.errors"
local tables = require "moonbox.tables"

local FORM = [[
local moonbox = require "moonbox"

return moonbox.defineSandbox {
  -- Copied into /workspace, less what .gitignore names.
  workspace = ".",
  backend = moonbox.backend("native", {
%s    -- The sandbox has no network. To open some:
    -- networkPolicy = { allow = { "github.com" } },
  }),
}
]]

---@param needs moonbox.Needs
---@return string
local function render(needs)
  local lines, names = {}, tables.sortedKeys(needs.envs)
  local function add(form, ...)
    lines[#lines + 1] = "    " .. form:format(...) .. "\n"
  end
  if needs.mounts[1] then
    add "-- This host's toolchains and packages. Writes to an overlay stay in the sandbox."
    add "mounts = {"
    for _, mount in ipairs(needs.mounts) do
      add(
        "  { source = %q, mountPoint = %q, mode = %q },",
        mount.source,
        mount.mountPoint,
        mount.mode or "ro"
      )
    end
    add "},"
  end
  if names[1] then
    add "envs = {"
    for _, name in ipairs(names) do
      add("  %s = %q,", name, needs.envs[name])
    end
    add "},"
  end
  return FORM:format(table.concat(lines))
end

---@type moonbox.Verb
return {
  summary = "write a sandbox.lua for the project in this folder, and trust it",
  options = { { long = "force", help = "replace the one that is there" } },
  main = function(options)
    local fs = require "moonbox.core.fs"
    local project = require("moonbox.core.system").cwd()
    local file = require("moonbox.paths").resolve(require("moonbox.cli.target").DEFAULT_FILE)
    if fs.stat(file) and not options.force then
      errors.raise("already_exists", file .. " already exists", "`moonbox init --force` replaces it")
    end
    local needs = require("moonbox.cli.toolchains").find(project)
    local text = render(needs)
    local replacement <close>, stream = fs.replace(file) -- a link there is replaced, not followed
    local _ <close> = stream
    stream:write(text)
    replacement:commit()
    require("moonbox.trust").guard(file, function()
      return true
    end)(file, text)
    require("moonbox.messages").say(
      "wrote sandbox.lua" .. (needs.kinds[1] and " for " .. table.concat(needs.kinds, " and ") or ""),
      "run the project's tests with `moonbox run -- COMMAND`"
    )
  end,
}
