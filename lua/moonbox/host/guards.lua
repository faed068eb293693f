---What a sandbox must not change or reach in a host folder that is mounted into it. What its
---caller cannot reach needs no guard.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local system = require "moonbox.core.system"

local guards = {}

local MOST_LINKS, LONGEST_PATH = 40, 4096
local LARGEST_GIT_FILE = 1 << 20

---An entry is "pinned" where it may be changed but not moved or replaced.
---@alias moonbox.Protection "pinned"|"readOnly"|"hidden"

---@alias moonbox.Guard { path: string, protection: moonbox.Protection }

local strength = { pinned = 1, readOnly = 2, hidden = 3 }

---Protections by host path.
---@class moonbox.Guards
---@field entries table<string, moonbox.Protection>
local Guards = {}
Guards.__index = Guards

---@return moonbox.Guards
function guards.new()
  return setmetatable({ entries = {} }, Guards)
end

---@param path string
---@param protection moonbox.Protection
function Guards:mark(path, protection)
  if strength[protection] > (strength[self.entries[path]] or 0) then
    self.entries[path] = protection
  end
end

---Protects what a path leads to, and pins each folder and link on the way there.
---@param path string
---@param protection moonbox.Protection
---@return string? # The real path, where it exists.
function Guards:protect(path, protection)
  local at, rest, links = "", path:sub(1, LONGEST_PATH), 0
  while rest:find "[^/]" do
    local name
    name, rest = rest:match "^/*([^/]+)(.*)"
    if name == ".." then
      at = at:gsub("/[^/]*$", "")
    elseif name ~= "." then
      local info = errors.orNil(fs.stat, at .. "/" .. name)
      if not info or links > MOST_LINKS then
        return nil
      end
      self:mark(at .. "/" .. name, "pinned")
      if info.target then
        at, rest, links = info.target:find "^/" and "" or at, info.target .. rest, links + 1
      else
        at = at .. "/" .. name
      end
    end
  end
  self:mark(at, protection)
  return at
end

---@param path string
---@return string
local function gitFile(path)
  local info = errors.orNil(fs.stat, path, true)
  return info and info.type == "file" and errors.orNil(fs.readFile, path, LARGEST_GIT_FILE) or ""
end

---@param path string
---@param base string
---@return string
local function gitPath(path, base)
  path = path:gsub("^~/", function()
    return (paths.variable "HOME" or "") .. "/"
  end)
  return path:find "^/" and path or base .. "/" .. path
end

---@param folder string
function Guards:protectHooks(folder)
  local real = self:protect(folder, "readOnly")
  for _, name in ipairs(real and errors.orNil(fs.list, real) or {}) do
    if not name:find "%.sample$" then
      self:protect(real .. "/" .. name, "readOnly") -- a hook is often a link into the work tree
    end
  end
end

---A configuration, the files that it includes, and the hooks that it names.
---@param path string
---@param workTree string
---@param seen table<string, true>
function Guards:protectConfiguration(path, workTree, seen)
  local real = self:protect(path, "readOnly")
  if not real or seen[real] then
    return
  end
  seen[real] = true
  local section = ""
  for line in gitFile(real):gmatch "[^\r\n]+" do
    section = (line:match "^%s*%[(%a+)" or section):lower()
    local key, value = line:match "%f[%a](%a+)%s*=%s*(.*)"
    value = value and (value:match '^"(.-)"' or value:match "^[^#;]*[^#;%s]")
    if value and key:lower() == "hookspath" then
      self:protectHooks(gitPath(value, workTree))
    elseif value and key:lower() == "path" and section:find "^include" then
      self:protectConfiguration(gitPath(value, (paths.split(path))), workTree, seen)
    end
  end
end

---What git would run on the host, for the checkout with this `.git`.
---@param dotGit string
---@param source string The mount that it is in.
function Guards:protectCheckout(dotGit, source)
  local workTree = paths.split(dotGit)
  local redirected = gitFile(dotGit):match "^gitdir: ([^\r\n]+)"
  local folder = self:protect(dotGit, redirected and "readOnly" or "pinned")
  folder = redirected and self:protect(gitPath(redirected, workTree), "pinned") or folder
  if not folder then
    return
  end
  if
    paths.isInside(folder, source)
    and gitFile(folder .. "/HEAD") ~= ""
    and gitFile(folder .. "/commondir") == ""
  then
    -- Only what exists can be made read-only.
    if not errors.orNil(fs.stat, folder .. "/hooks") and pcall(fs.makeDir, folder .. "/hooks") then
      pcall(
        fs.setAttributes,
        folder .. "/hooks",
        { owner = system.ids() == 0 and fs.stat(folder).uid or nil }
      )
    end
  end
  local gitFolders = { folder }
  for _, name in ipairs(errors.orNil(fs.list, folder .. "/worktrees") or {}) do
    gitFolders[#gitFolders + 1] = folder .. "/worktrees/" .. name
  end
  for _, each in ipairs(gitFolders) do
    self:protect(each .. "/commondir", "readOnly")
    self:protectConfiguration(each .. "/config.worktree", workTree, {})
  end
  self:protectConfiguration(folder .. "/config", workTree, {})
  self:protectHooks(folder .. "/hooks")
end

---The code that runs on the host the next time that moonbox does.
---@param source string
function Guards:protectHostCode(source)
  for path in pairs(require("moonbox.source").compiled) do
    self:protect(paths.resolve(path), "readOnly")
  end
  for _, path in ipairs { source .. "/sandbox.lua", system.executable(), paths.installed "." } do
    self:protect(path, "readOnly")
  end
end

---The entries that lie in a mount, by their paths in the sandbox, each folder before what it holds.
---@param mount moonbox.HostMount
---@return moonbox.Guard[]
function Guards:within(mount)
  local inside = {}
  for path, protection in pairs(self.entries) do
    local applies = protection == "hidden" or mount.mode == "rw"
    if
      applies
      and paths.isInside(path, mount.source)
      and (path ~= mount.source or protection ~= "pinned")
    then
      inside[#inside + 1] = path
    end
  end
  table.sort(inside)
  local list = {}
  for index, path in ipairs(inside) do
    list[index] = { path = mount.point .. path:sub(#mount.source + 1), protection = self.entries[path] }
  end
  return list
end

return guards
