-- A caller that uses the Lua API. It answers each line of its input, a request, with a line.
local moonbox = require "moonbox"

local function outcome(result)
  return { ok = result.exitCode == 0, output = result.stdout, message = result.stderr }
end

local verbs = {}

function verbs.run(sandbox, request)
  return outcome(sandbox:run(request.command))
end

function verbs.write(sandbox, request)
  sandbox:writeFile(request.path, request.bytes)
end

function verbs.spawn(sandbox, request)
  local process <close> = sandbox:spawn(request.command)
  return { ok = true, output = process.id }
end

function verbs.follow(sandbox, request)
  local process <close> = sandbox:process(request.id)
  local output = ""
  for chunk in process.read, process do
    output = output .. chunk
  end
  return { ok = not process:wait().lost, output = output, message = "it was lost" }
end

function verbs.stop(sandbox)
  sandbox:stop()
end

function verbs.pause(sandbox)
  sandbox:pause()
end

function verbs.snapshot(sandbox)
  return { ok = true, output = sandbox:snapshot().id }
end

function verbs.restore(sandbox, request)
  sandbox:restore(request.id)
end

function verbs.fork(sandbox, request)
  sandbox:fork(request.name):shutdown()
end

function verbs.remove(sandbox)
  sandbox:destroy()
end

function verbs.setPolicy(sandbox, request)
  sandbox:setNetworkPolicy(request.policy)
end

local definitions = {}

local function perform(request)
  local definition = definitions[request.file] or moonbox.load(request.file)
  definitions[request.file] = definition
  local sandbox <close> = request.session and definition:session(request.session) or definition:createScoped()
  return verbs[request.verb](sandbox, request) or { ok = true, output = "" }
end

local input = moonbox.fs.open "/dev/stdin"
for request in require "spec.support.faults.messages"(input) do
  local ok, answer = pcall(perform, request)
  if not ok then
    answer = { ok = false, message = (answer.code and "" or "internal error: ") .. tostring(answer) }
  end
  io.stdout:write(moonbox.json.encode(answer), "\n"):flush()
end
