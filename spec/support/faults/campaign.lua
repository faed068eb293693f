-- usage: enter.sh FOLDER moonbox script campaign.lua SEED OPERATIONS [sabotage]
-- Has many callers do random operations amid faults, and prints { counts, violations } as JSON.
-- The seed fixes the operations and the faults, but not how they interleave.
local Caller = require "spec.support.faults.caller"
local Turn = require "spec.support.faults.turn"
local leftovers = require "spec.support.faults.leftovers"
local machine = require "spec.support.faults.machine"
local moonbox = require "moonbox"
local operations = require "spec.support.faults.operations"

local CALLERS, SESSIONS_PER_PROVIDER = 8, 3
local FILES_WORTH_A_SPARE = 210
local KILLED_CALLERS, OTHER_FAULTS = 0.12, 0.04 -- of all steps

local function weighted(weights)
  local list = {}
  for name, weight in weights:gmatch "(%a+)=(%d+)" do
    for _ = 1, tonumber(weight) do
      list[#list + 1] = name
    end
  end
  return list
end

local OPERATIONS =
  weighted [[write=16 writeByCommand=8 read=22 hostCommand=5 background=5 daemon=2 pause=3 stop=4
  remove=5 snapshot=5 restore=4 fork=5 throwaway=3 revise=1 gc=2 setPolicy=4 fetch=6]]
local FAULTS = weighted "guest=4 keeper=2 steward=2 tree=1 disk=3"

local report = { counts = {}, violations = moonbox.json.array() }
local providers, sessions, callers = {}, {}, {}

local function prepare()
  local definition = moonbox.fs.readFile(os.getenv "SPEC_ROOT" .. "/spec/support/faults/definition.lua")
  for index = 1, FILES_WORTH_A_SPARE do
    moonbox.fs.writeFile(("%s/project/files/%d"):format(machine.folder, index), "")
  end
  for _, name in ipairs { "native", "local", "virtual" } do
    local provider = { file = ("%s/%s.lua"):format(machine.folder, name), sessions = {}, snapshots = {} }
    moonbox.fs.writeFile(provider.file, definition)
    providers[#providers + 1] = provider
    for index = 1, SESSIONS_PER_PROVIDER do
      local session = {
        name = "s" .. index,
        title = name .. index,
        provider = provider,
        model = operations.newModel(),
        history = {},
      }
      provider.sessions[index], sessions[#sessions + 1] = session, session
    end
  end
  for index = 1, CALLERS do
    callers[index] = Caller.new()
  end
end

local function startServer()
  local server = moonbox.process.spawn {
    command = "exec python3 -m http.server 8000 --bind 127.0.0.1 >/dev/null 2>&1",
    cwd = machine.folder .. "/project",
  }
  while not pcall(moonbox.http.request, { url = "http://127.0.0.1:8000/" }) do
    moonbox.sleep(20)
  end
  return server
end

local function pick(list)
  return list[math.random(#list)]
end

local function plan(seed, count)
  math.randomseed(seed)
  local steps = {}
  for number = 1, count do
    local operation = pick(OPERATIONS)
    local needsNetwork = operation == "setPolicy" or operation == "fetch"
    steps[number] = {
      number = number,
      operation = operation,
      session = pick(needsNetwork and providers[1].sessions or sessions),
      interface = pick { "commandLine", "lua" },
      choice = math.random(),
      dieAt = math.random() < KILLED_CALLERS and math.random() or nil,
      fault = math.random() < OTHER_FAULTS and pick(FAULTS) or nil,
    }
  end
  return steps
end

local function play(step, caller)
  local turn <close> = Turn.begin(step, caller, report)
  local _ <close> = step.fault == "disk" and Turn.disturb(nil, Turn.EVERYTHING)
  if step.fault == "disk" then
    machine.fillDisk(math.floor(step.choice * 8) * 4096)
    turn:count "full disks"
  elseif step.fault then
    local _ <close> = Turn.disturb(nil, Turn.EVERYTHING)
    if machine.kill(step.fault, step.choice) then
      turn:count(step.fault .. "s killed")
    end
  end
  operations[step.operation](turn)
  if step.fault == "disk" then
    machine.freeDisk()
  end
end

local function playCalmly(operation, session, caller)
  local step = { number = 0, operation = operation, session = session, interface = "lua", choice = 0 }
  play(step, caller or callers[1])
end

local function playAll(steps)
  local taken, lives = 0, {}
  for index, caller in ipairs(callers) do
    lives[index] = function()
      while taken < #steps do
        taken = taken + 1
        play(steps[taken], caller)
      end
      -- A command that a last pause has caught goes on only at the sandbox's next use.
      for _, session in ipairs(sessions) do
        playCalmly("read", session, caller)
      end
    end
  end
  moonbox.all(lives)
  report.counts.operations = taken
end

local function note(violations)
  table.move(violations, 1, #violations, #report.violations + 1, report.violations)
end

local function verb(provider, request)
  request.file = provider.file
  local answer = callers[1]:commandLine(request)
  note { not answer.ok and ("failure: %s at the end: %s"):format(request.verb, answer.message) or nil }
  return answer.output
end

local function clearAway()
  for _, caller in ipairs(callers) do
    caller:dismiss()
  end
  for _, provider in ipairs(providers) do
    for _, session in ipairs(provider.sessions) do
      verb(provider, { verb = "remove", session = session.name })
    end
    for id in verb(provider, { verb = "snapshots" }):gmatch "\n(%S+)" do
      verb(provider, { verb = "deleteSnapshot", id = id })
    end
  end
  verb(providers[1], { verb = "gc" })
end

prepare()
local _ <close> = startServer()
local mounts, ownProcesses = machine.mounts(), {}
for _, process in ipairs(machine.processes()) do
  ownProcesses[process.pid] = true
end

playAll(plan(tonumber(arg[1]), tonumber(arg[2])))
if arg[3] == "sabotage" then
  require "spec.support.faults.sabotage"(sessions, playCalmly, callers[1])
end
for _, session in ipairs(sessions) do
  playCalmly("read", session)
end
note(leftovers.descriptors())
clearAway()
note(leftovers.processes(ownProcesses))
verb(providers[1], { verb = "gc" }) -- for what a janitor or the making of a spare still held
note(leftovers.mounts(mounts))
note(leftovers.folders())
print(moonbox.json.encode(report, { replaceInvalid = true }))
