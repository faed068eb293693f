---Keeps a stored copy of a host folder up to date. Only files whose stamps have moved are read.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local trees = require "moonbox.snapshots.trees"

local workspace = {}

local MOST_ATTEMPTS = 3

---@param definition moonbox.Definition
---@return string? # Its real path.
function workspace.of(definition)
  local written = definition.fields.workspace
  if not written then
    return nil
  end
  local path = definition:resolvePath(written)
  local real = fs.realPath(path)
  if not real or assert(fs.stat(real)).type ~= "directory" then
    errors.raise("not_found", ("the workspace %s is %s"):format(path, real and "no folder" or "missing"))
  end
  return real
end

---Where the workspace lies in its checkout. `git apply` reads paths from the top of that, and
---passes in silence over those that are outside the folder where it runs.
---@param definition moonbox.Definition
---@return string place Empty, or a path that starts with a slash.
---@return string? source The real path of the host's folder.
function workspace.placeInCheckout(definition)
  local written = definition.fields.workspace
  for _, mount in ipairs(definition.options.mounts or {}) do
    local source = mount.source
    if type(source) == "string" and paths.normalize(mount.mountPoint) == "/workspace" then
      written = source
    end
  end
  local source = written and fs.realPath(definition:resolvePath(written)) or ""
  local top = source
  while top ~= "" and not fs.stat(top .. "/.git") do
    top = top:match "^(.*)/"
  end
  return top ~= "" and source:sub(#top + 1) or "", source ~= "" and source or nil
end

---@param definition moonbox.Definition
---@param source string
---@param verb string
---@param store string
---@return moonbox.TreeJob
local function job(definition, source, verb, store)
  local options = { { "workspace" } }
  for _, private in ipairs { paths.home(), definition.directory } do
    local real = fs.realPath(private)
    if real == source then
      errors.raise("invalid_options", ("the workspace %s is where moonbox keeps its state"):format(source))
    elseif real and paths.isInside(real, source) then
      local inside = real:sub(#source + 1):gsub("^/", ""):gsub("[*?[\\]", "\\%0")
      options[#options + 1] = { "leave-out", "workspace/" .. inside }
    end
  end
  local purpose = "cannot copy the workspace " .. source
  return { verb, store, source, "workspace", options = options, rights = false, purpose = purpose }
end

---The digest of the folder's contents, if they are certain to be those of the stored copy.
---@param definition moonbox.Definition
---@param source string
---@param store string
---@return string?
function workspace.check(definition, source, store)
  if not fs.stat(store) then
    return nil
  end
  local ok, result = pcall(trees.run, job(definition, source, "check", store))
  if not ok and not errors.is(result, "io_failed") then
    error(result, 0)
  end
  return ok and trees.summary(result) or nil
end

---Needs a lock. A kill may leave no stored copy, which costs only time.
---@param definition moonbox.Definition
---@param source string
---@param store string
---@return string digest
function workspace.refresh(definition, source, store)
  local fresh, old = store .. ".new", store .. ".old"
  local _ <close> = require("moonbox.tasks").defer(function()
    fs.remove(fresh)
    fs.remove(old)
  end)
  fs.remove(old)
  local save = job(definition, source, "save", fresh)
  save.output = fresh
  save.clean = function(kind, path, text)
    return require("moonbox.templates.credentials").remove(kind, source .. path:gsub("^[^/]*", ""), text)
  end
  table.insert(save.options, { "index", store .. "/manifest" })
  table.insert(save.options, { "share", store })
  for attempt = 1, MOST_ATTEMPTS do
    local ok, result = pcall(trees.run, save)
    local reason = trees.reasonOf(result)
    if ok then
      if fs.stat(store) then
        fs.rename(store, old)
      end
      fs.rename(fresh, store)
      return (assert(trees.summary(result)))
    elseif
      attempt == MOST_ATTEMPTS or not (reason == "ENOENT" or reason == "CHANGED" or reason == "DAMAGED")
    then
      if trees.isDenial(result) then
        ---@cast result any
        result.hint = "name it in .gitignore to leave it out"
      end
      error(result, 0)
    elseif reason == "DAMAGED" then
      fs.remove(store)
    end
  end
  error "unreachable"
end

---For a provider that has no use for a stored tree.
---@param sandbox moonbox.Sandbox
---@param store string
function workspace.upload(sandbox, store)
  local copying, folder = require "moonbox.copy", sandbox._folder .. "/upload"
  require("moonbox.snapshots.folders").unpack(
    { id = "workspace", kind = "workspace", directory = store },
    folder
  )
  copying.run(
    copying.onHost(),
    folder .. "/workspace/.",
    copying.inSandbox(sandbox),
    sandbox.workingDirectory
  )
  fs.remove(folder)
end

---For a provider with no templates: gives a new sandbox the files that one would.
---@param sandbox moonbox.Sandbox
function workspace.seed(sandbox)
  local definition, store = sandbox._definition, sandbox._folder .. "/seed"
  workspace.refresh(definition, assert(workspace.of(definition)), store)
  workspace.upload(sandbox, store)
  fs.remove(store)
end

return workspace
