---`memory`, `cpus` and `pids`: through a cgroup where one can be had, and otherwise through the
---guest's watchdog and a resource limit.
local cgroup = require "moonbox.providers.native.cgroup"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local state = require "moonbox.state"
local tables = require "moonbox.tables"

local limits = {}

---@class moonbox.Limits
---@field memory? integer MB.
---@field cpus? number
---@field pids? integer

---What holds for the running guest.
---@class moonbox.LimitsInForce: moonbox.Limits
---@field cgroup? string

local EMPTYING_PATIENCE_MS = 5000

---@param folder string
---@return string
local function recordPath(folder)
  return folder .. "/limits.json"
end

---@param folder string
---@return moonbox.LimitsInForce
local function inForce(folder)
  return errors.orNil(state.read, recordPath(folder)) or {}
end

---@param plan table
---@param arguments string[]
---@param steps table[]
---@return table
local function extended(plan, arguments, steps)
  return tables.copy(
    plan,
    { argv = tables.joined(plan.argv, arguments), steps = tables.joined(plan.steps, steps) }
  )
end

---No kill frees a file in /dev/shm, so a full one must leave room for the command that removes it.
---@param plan table
---@param memory integer MB.
---@return table
local function withSmallerShm(plan, memory)
  local result = extended(plan, {}, {})
  for index, step in ipairs(result.steps) do
    if step[2] == "/dev/shm" then
      result.steps[index] = tables.copy(step)
      result.steps[index][4] = ("%s,size=%dk"):format(step[4], memory * 768)
    end
  end
  return result
end

---Runtimes such as Java and Node read their limits from the cgroup, so the sandbox sees its own.
---@param plan table
---@param spec moonbox.SandboxSpec
---@param launch fun(plan: table): moonbox.core.Child, moonbox.core.Stream?
---@return moonbox.core.Child?
local function launchInCgroup(plan, spec, launch)
  local options = spec.options
  local held = extended(
    plan,
    { "--cgroup" },
    { { "directory", "/sys/fs" }, { "mount", "/sys/fs/cgroup", "cgroup2" } }
  )
  held.held, held.mostProcesses = true, options.pids and -1 or plan.mostProcesses
  local child, gate <close> = launch(held)
  local wanted = { memory = options.memory, cpus = options.cpus, pids = options.pids }
  local name = ("moonbox-%07x"):format(require("moonbox.host.guest").mark(spec.directory))
  wanted.cgroup = cgroup.enter(name, child:pid(), wanted)
  if not wanted.cgroup then
    child:kill()
    return nil
  end
  state.write(recordPath(spec.directory), wanted)
  assert(gate):write "!"
  return child
end

---@param plan table
---@param spec moonbox.SandboxSpec
---@param launch fun(plan: table): moonbox.core.Child, moonbox.core.Stream?
---@return moonbox.core.Child
function limits.launch(plan, spec, launch)
  local options = spec.options
  limits.release(spec.directory)
  plan = options.memory and withSmallerShm(plan, options.memory) or plan
  local child = cgroup.isPossible() and launchInCgroup(plan, spec, launch)
  if child then
    return child
  elseif options.cpus then
    errors.raise(
      "capability_unsupported",
      "cpus cannot be enforced: this user has no cgroup v2 with the cpu controller",
      "run in a systemd session that delegates cpu, set MOONBOX_CGROUP to a cgroup of yours, or leave cpus out"
    )
  end
  local arguments = {}
  arguments[#arguments + 1] = options.memory and ("--memory-bytes=%d"):format(options.memory << 20)
  arguments[#arguments + 1] = options.pids and ("--most-processes=%d"):format(options.pids)
  local watched = extended(plan, arguments, {})
  -- Where the guest has the same id on the host as the commands, it counts too.
  watched.mostProcesses = options.pids and options.pids + (plan.rootMap and 1 or 0) or plan.mostProcesses
  if not spec.throwaway then
    state.write(recordPath(spec.directory), { memory = options.memory, pids = options.pids })
  end
  return (launch(watched))
end

---Removes the cgroup of a guest that has ended, or is ending.
---@param folder string
function limits.release(folder)
  local made, tasks = inForce(folder).cgroup, require "moonbox.tasks"
  if made then
    pcall(tasks.within, EMPTYING_PATIENCE_MS, "waiting for the cgroup to empty", function()
      tasks.poll(function()
        return cgroup.remove(made)
      end)
    end)
  end
  fs.remove(recordPath(folder))
end

---For `inspect`: each limit of the guest that runs, and what enforces it.
---@param spec moonbox.SandboxSpec
---@return table<string, { limit: number, enforcedBy: string }>
function limits.describe(spec)
  if not require("moonbox.host.guest").isRunning(spec.directory) then
    return {}
  end
  local record, described = inForce(spec.directory), {}
  for name, fallback in pairs { memory = "watchdog", cpus = "nothing", pids = "rlimit" } do
    described[name] = record[name]
      and { limit = record[name], enforcedBy = record.cgroup and "cgroup" or fallback }
  end
  described.pids = described.pids
    or { limit = require("moonbox.providers.native.plan").MOST_PROCESSES, enforcedBy = "rlimit" }
  return described
end

---For `doctor`: tries limits out.
---@return string
function limits.examine()
  ---@param wanted moonbox.Options
  ---@return string? enforcedBy
  local function trial(wanted)
    local ok, sandbox =
      pcall(require("moonbox.scoped").create, require("moonbox.definition").bare("native", wanted), {}, true)
    local _ <close> = ok and sandbox or nil
    return ok and (inForce(sandbox._folder).cgroup and "cgroup" or "fallback") or nil
  end
  if trial { memory = 256, pids = 64, cpus = 1 } == "cgroup" then
    return "memory, cpus and pids are enforced by cgroup v2"
  elseif trial { memory = 256, pids = 64 } == "cgroup" then
    return "memory and pids are enforced by cgroup v2, and cpus is refused"
  end
  return "with no cgroup v2 of its own, memory is enforced by a watchdog, pids by a resource limit, and cpus is refused"
end

return limits
