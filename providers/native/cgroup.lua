---Puts a sandbox into a cgroup of its own, where this user may make one (cgroup v2 only).
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"

local cgroup = {}

local ROOT = "/sys/fs/cgroup"
local CPU_PERIOD_US = 100000
local LEAST_CPU_QUOTA_US = 1000
local SYSTEMD_PATIENCE_MS = 10000

---@param path string
---@return string?
local function read(path)
  return errors.orNil(fs.readFile, path)
end

---@param path string
---@param text string
---@return boolean
local function write(path, text)
  return read(path) ~= nil
    and pcall(function()
      local file <close> = fs.open(path, "a")
      file:write(text)
    end)
end

---@param pid integer|"self"
---@return string
local function cgroupOf(pid)
  return paths.normalize(ROOT .. ((read("/proc/" .. pid .. "/cgroup") or ""):match "0::([^\n]*)" or ""))
end

---The values of the control files, by controller.
---@param limits moonbox.Limits
---@return table<string, string>
local function settingsOf(limits)
  local quota = limits.cpus and math.max(math.floor(limits.cpus * CPU_PERIOD_US), LEAST_CPU_QUOTA_US)
  return {
    memory = limits.memory and ("%d"):format(limits.memory << 20),
    cpu = quota and ("%d %d"):format(quota, CPU_PERIOD_US),
    pids = limits.pids and ("%d"):format(limits.pids + 1), -- the guest is one
  }
end

---@param folder string
---@param settings table<string, string>
---@return boolean
local function configure(folder, settings)
  for controller, value in pairs(settings) do
    if not write(("%s/%s.max"):format(folder, controller), value) then
      return false
    end
  end
  if settings.memory then
    write(folder .. "/memory.swap.max", "0") -- absent on a kernel with no swap
  end
  return true
end

---@param parent string
---@param name string
---@param pid integer
---@param settings table<string, string>
---@return string?
local function makeUnder(parent, name, pid, settings)
  local enabled = read(parent .. "/cgroup.subtree_control") or ""
  for controller in pairs(settings) do
    if
      not enabled:find("%f[%w]" .. controller .. "%f[%W]")
      and not write(parent .. "/cgroup.subtree_control", "+" .. controller)
    then
      return nil
    end
  end
  local folder = parent .. "/" .. name
  cgroup.remove(folder) -- an earlier start's, with other limits
  if
    pcall(fs.makeDir, folder)
    and configure(folder, settings)
    and write(folder .. "/cgroup.procs", tostring(pid))
  then
    return folder
  end
  cgroup.remove(folder)
end

---systemd resets a scope's files when it reloads, so the limits are its properties.
---@param unit string
---@param pid integer
---@param settings table<string, string>
---@return string[] argv
local function scopeRequest(unit, pid, settings)
  local properties = {
    { "PIDs", "au", "1", tostring(pid) },
    { "Delegate", "b", "true" },
    { "CollectMode", "s", "inactive-or-failed" },
  }
  properties[#properties + 1] = settings.pids and { "TasksMax", "t", settings.pids }
  properties[#properties + 1] = settings.memory and { "MemoryMax", "t", settings.memory }
  properties[#properties + 1] = settings.memory and { "MemorySwapMax", "t", "0" }
  properties[#properties + 1] = settings.cpu
    and {
      "CPUQuotaPerSecUSec",
      "t",
      ("%d"):format(tonumber(settings.cpu:match "%d+") * (1000000 // CPU_PERIOD_US)),
    }
  local manager = "org.freedesktop.systemd1"
  local argv =
    { "busctl", system.ids() == 0 and "--system" or "--user", "call", manager, "/org/freedesktop/systemd1" }
  tables.append(argv, { manager .. ".Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))" })
  tables.append(argv, { unit, "fail", tostring(#properties) })
  for _, words in ipairs(properties) do
    tables.append(argv, words)
  end
  return tables.append(argv, { "0" })
end

---systemd owns the tree, so it is asked for a scope.
---@param name string
---@param pid integer
---@param settings table<string, string>
---@return string?
local function makeScope(name, pid, settings)
  local unit = ("%s-%d.scope"):format(name, pid)
  local argv = scopeRequest(unit, pid, settings)
  local ok, folder = pcall(tasks.within, SYSTEMD_PATIENCE_MS, "waiting for systemd", function()
    return require("moonbox.host.process").run({ argv = argv }).exitCode == 0
      and tasks.poll(function()
        return select(2, paths.split(cgroupOf(pid))) == unit and cgroupOf(pid)
      end)
  end)
  if errors.is(folder, "cancelled") then
    error(folder)
  end
  -- A controller that the user's manager was not given is passed over in silence.
  for controller in pairs(ok and folder and settings or {}) do
    ok = ok and (read(("%s/%s.max"):format(folder, controller)) or ""):find "^%d" ~= nil
  end
  return ok and folder or nil
end

---The cgroups above this process that are this user's, nearest first.
---@return string[]
local function ownAncestors()
  local found, folder, uid = {}, cgroupOf "self", system.ids()
  while paths.isInside(folder, ROOT) and (fs.stat(folder .. "/cgroup.procs") or {}).uid == uid do
    found[#found + 1] = folder
    folder = paths.split(folder)
  end
  return found
end

---False where trying is of no use.
---@return boolean
function cgroup.isPossible()
  local chosen = paths.variable "MOONBOX_CGROUP"
  return chosen ~= "none" and (chosen ~= nil or read(ROOT .. "/cgroup.controllers") ~= nil)
end

---Moves a process into a new cgroup with these limits.
---@param name string
---@param pid integer
---@param limits moonbox.Limits
---@return string? folder Nil where no cgroup can be had.
function cgroup.enter(name, pid, limits)
  local chosen, settings = paths.variable "MOONBOX_CGROUP", settingsOf(limits)
  if chosen then
    return makeUnder(paths.resolve(chosen), name, pid, settings)
      or errors.raise(
        "provider_misconfigured",
        "cannot make a cgroup with these limits in MOONBOX_CGROUP, " .. chosen,
        "it must be a cgroup v2 folder of yours with no process in it, and moonbox must run in the same delegated tree"
      )
  end
  local hasSystemd = fs.stat "/run/systemd/system" ~= nil
  local scope = hasSystemd and makeScope(name, pid, settings)
  -- Root owns every cgroup, but under systemd has been given none.
  for _, parent in ipairs((scope or (hasSystemd and system.ids() == 0)) and {} or ownAncestors()) do
    local folder = makeUnder(parent, name, pid, settings)
    if folder then
      return folder
    end
  end
  return scope or nil
end

---Removes a cgroup if it is empty. systemd removes its scopes itself.
---@param folder string
---@return boolean gone
function cgroup.remove(folder)
  return folder:find "%.scope$" ~= nil or os.remove(folder) or not fs.stat(folder)
end

return cgroup
