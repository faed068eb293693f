---Requests on commands and their processes.
local Job = require "moonbox.emulation.job"
local errors = require "moonbox.errors"
local tasks = require "moonbox.tasks"

local commands = {}

local SIGPIPE = 13
local CLEAN_UP_MS = 500

---@param link moonbox.emulation.Link
---@param fields table
---@return moonbox.emulation.Job
local function find(link, fields)
  return link.jobs[fields.job]
    or error(errors.new("not_running", ("process %s has ended"):format(fields.job)))
end

---A command that ends with its request.
---@type moonbox.emulation.Handler
local function attend(link, fields, channel)
  local id = link.lastJob
  local job = Job.start(link.plugin, id, fields, function(chunk, stream)
    channel:send("data", chunk, stream)
  end)
  link.jobs[id] = job
  local _ <close> = tasks.defer(function()
    if not job.task.done or errors.is(job.task.failure) and job.task.failure.reason == "cut" then
      pcall(job.terminate, job, 0)
      pcall(tasks.within, CLEAN_UP_MS, "while the command's script cleans up", function()
        job.task:join()
      end)
      job.task:cancel()
    end
    -- A signal on its way may yet ask how the command ended.
    link.jobs[id] = next(job.sent) and job or nil
  end)
  channel:send("item", job.description)
  job.task:join()
  return job.description
end

---@type moonbox.emulation.Handler
local function detach(link, fields, channel)
  local journal = require("moonbox.emulation.journal").new(fields.journalBytes)
  ---@type moonbox.emulation.Job
  local job
  local announced = false
  local function announce()
    if not announced and job.description.pid then
      announced = true
      channel:send("item", job.description)
    end
    return announced
  end
  job = Job.start(link.plugin, link.lastJob, fields, function(chunk, stream)
    job.description.pid = job.description.pid or 0 -- stdout can overtake the report
    announce()
    journal:add(chunk, stream)
    job.changed:wake()
    channel:send("data", chunk, stream)
  end)
  link.jobs[link.lastJob], job.journal = job, journal
  while not (announce() or job.task.done) do
    job.changed:wait()
  end
  job.task:join()
  if not announced then
    link.plugin:blame("spawn", "must run its command in a POSIX shell, and give its stderr unchanged")
  end
  return job.description
end

---@type moonbox.emulation.Handler
function commands.spawn(link, fields, channel)
  require("moonbox.emulation.launch").check(fields)
  if fields.cols and not link.plugin.instance.spawn then
    errors.raise(
      "capability_unsupported",
      ("terminals need spawn or connect, which the provider %s lacks"):format(link.plugin.name)
    )
  elseif not (fields.transient or link.plugin.instance.spawn or link.plugin.streams) then
    errors.raise(
      "capability_unsupported",
      ("backgroundProcesses needs streamingExec, spawn or connect, which the provider %s lacks"):format(
        link.plugin.name
      )
    )
  end
  link.lastJob = link.lastJob + 1
  return (fields.transient and attend or detach)(link, fields, channel)
end

---@type moonbox.emulation.Handler
function commands.attach(link, fields, channel)
  local job = find(link, fields)
  local catchUp = fields.stdoutOffset
    and job.journal
    and job.journal:reader(channel, { fields.stdoutOffset, fields.stderrOffset })
  while true do
    local over = job.task.done or not fields.follow
    if catchUp then
      catchUp()
    end
    if over then
      return job.task.failure and error(job.task.failure, 0) or job.description
    elseif not job.task.done then
      job.changed:wait()
    end
  end
end

---@type moonbox.emulation.Handler
function commands.jobs(link, fields)
  local job = link.jobs[fields.job]
  return job and job.description
    or errors.unsupported(link.plugin.name, "journaledExec", "finding the processes of other handles")
end

---@type moonbox.emulation.Handler
function commands.input(link, fields)
  find(link, fields).input:add(fields.bytes or "", fields.last)
end

---@type moonbox.emulation.Handler
function commands.resize(link, fields)
  local job = find(link, fields)
  while job.request.cols and not (job.process or job.task.done) do
    job.changed:wait()
  end
  if job.task.done then
    errors.raise("not_running", ("process %s has ended"):format(fields.job))
  elseif not job.request.cols then
    errors.raise("invalid_options", ("process %s has no terminal"):format(fields.job))
  end
  link.plugin:guard("spawn", job.process.resize, job.process, fields.cols, fields.rows)
end

---@type moonbox.emulation.Handler
function commands.signal(link, fields)
  return link.jobs[fields.job] and link.jobs[fields.job]:signal(fields.signal)
end

---The pipe is the plugin's and cannot be closed from here, so the command gets the signal instead.
---@type moonbox.emulation.Handler
function commands.hangUp(link, fields, channel)
  return commands.signal(link, { job = fields.job, signal = SIGPIPE }, channel)
end

---@type moonbox.emulation.Handler
function commands.terminate(link, fields)
  return link.jobs[fields.job] and link.jobs[fields.job]:terminate(fields.graceMs or 0)
end

local LISTENING =
  [[grep -q -s -E "^ *[0-9]+: [0-9A-F]+:$1 [0-9A-F:]+ 0A " /proc/net/tcp /proc/net/tcp6 && echo found; true]]

---@type moonbox.emulation.Handler
function commands.listening(link, fields)
  return {
    found = link.plugin:sh { LISTENING, ("%04X"):format(fields.port), action = "cannot look for the port" }
      ~= "",
  }
end

---@type moonbox.emulation.Handler
function commands.shutdown(link, fields)
  local endings = {}
  for _, job in pairs(link.jobs) do
    endings[#endings + 1] = not job.task.done and function()
      job:terminate(fields.graceMs or 0)
    end or nil
  end
  tasks.all(endings)
end

return commands
