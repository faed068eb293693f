---The same calls on one sandbox through each interface. An interface lacks the calls it does not offer.
local bench = require "bench"
local moonbox = require "moonbox"

local json = moonbox.json
local joined = require("moonbox.tables").joined

local KEY = "e2b_0123"
local LARGEST_ANSWER = 1 << 30

---@alias BenchCalls table<string, function>

local interfaces = {}

---@param definition moonbox.Definition
---@param sandbox moonbox.Sandbox
---@return BenchCalls
local function lua(definition, sandbox)
  local function method(name)
    return function(...)
      return sandbox[name](sandbox, ...)
    end
  end
  return {
    run = function(command, stdin)
      assert(sandbox:run({ command = command, stdin = stdin }).exitCode == 0)
    end,
    tool = function(name, input)
      sandbox.tools[name](input)
    end,
    spawn = function(command)
      local process <close> = sandbox:spawn(command)
      return process.id
    end,
    logs = function(id)
      local process <close> = sandbox:process(id)
      repeat
      until not process:read()
    end,
    kill = function(id)
      local process <close> = sandbox:process(id)
      process:kill()
    end,
    remove = function(path)
      sandbox:removePath(path, { recursive = true })
    end,
    create = function()
      local _ <close> = definition:createScoped()
    end,
    fork = function()
      sandbox:fork():destroy()
    end,
    ls = function()
      definition:list()
    end,
    ps = method "processes",
    read = method "readFile",
    write = method "writeFile",
    list = method "listDir",
    snapshot = method "snapshot",
    restore = method "restore",
    diff = method "diff",
    stop = method "stop",
  }
end

---@param file string
---@param id string
---@return BenchCalls
local function commandLine(file, id)
  local function call(words, stdin, target)
    local argv = joined({ bench.program, words[1], "-f", file }, target or { "--id", id })
    local result = moonbox.process.run { argv = joined(argv, { table.unpack(words, 2) }), stdin = stdin }
    assert(result.exitCode == 0, result.stderr)
    return result.stdout:match "^%S*"
  end
  local function verb(name)
    return function(...)
      return call { name, ... }
    end
  end
  return {
    run = function(command, stdin)
      call({ "run", "-c", command }, stdin)
    end,
    tool = function(name, input)
      call({ "tool", name, "-" }, json.encode(input))
    end,
    spawn = function(command)
      return call { "run", "-d", "-c", command }
    end,
    read = function(path)
      call { "cp", ":" .. path, "-" }
    end,
    write = function(path, bytes)
      call({ "cp", "-", ":" .. path }, bytes)
    end,
    create = function()
      call({ "run", "-c", "" }, nil, {})
    end,
    fork = function()
      call({ "rm" }, nil, { "--id", call { "fork", "copy" } })
    end,
    ls = function()
      call({ "ls" }, nil, {})
    end,
    ps = verb "ps",
    logs = verb "logs",
    kill = verb "kill",
    copy = verb "cp",
    snapshot = verb "snapshot",
    restore = verb "restore",
    diff = verb "diff",
    stop = verb "stop",
  }
end

---@param server moonbox.HostProcess
---@return BenchCalls
local function mcp(server)
  local function tool(name, input)
    local params = { name = name, arguments = input }
    server:write(json.encode { jsonrpc = "2.0", id = 1, method = "tools/call", params = params } .. "\n")
    local parts = {}
    repeat
      parts[#parts + 1] = assert(server:read())
    until parts[#parts]:sub(-1) == "\n"
    assert(not parts[1]:find('"isError"', 1, true), parts[1])
    return parts[1]:match '"structuredContent":{"id":"(%d+)"'
  end
  return {
    tool = tool,
    spawn = function(command)
      return tool("process_start", { command = command })
    end,
    ps = function()
      tool("process_list", {})
    end,
    logs = function(id)
      tool("process_output", { id = id })
    end,
    kill = function(id)
      tool("process_kill", { id = id })
    end,
  }
end

---@param server moonbox.HostProcess
---@return BenchCalls
---@return string id Of the sandbox that it has made.
local function http(server)
  local url, headers = assert(server:read()):match "=(%S+)", { ["X-API-Key"] = KEY }
  local function call(method, path, body)
    local response = moonbox.http.request {
      url = url .. path,
      method = method,
      body = type(body) == "table" and json.encode(body) or body,
      headers = headers,
      maxBodyBytes = LARGEST_ANSWER,
    }
    assert(response.status < 300, response.body)
    return response.body
  end
  local function create()
    return json.decode(call("POST", "/sandboxes", { templateID = "base", timeout = 3600 }))
  end
  local made = create()
  local own = "/sandboxes/" .. made.sandboxID
  headers["E2b-Sandbox-Id"], headers["X-Access-Token"] = made.sandboxID, made.envdAccessToken
  local function route(method, path)
    return function(file)
      return call(method, path, method == "POST" and { path = file } or nil)
    end
  end
  return {
    run = function(command)
      local message = json.encode { process = { cmd = "bash", args = { "-c", command } }, stdin = false }
      local events = call("POST", "/process.Process/Start", string.pack(">Bs4", 0, message))
      assert(events:sub(-200):find '"exitCode":0', events:sub(-200))
    end,
    tool = function(name, input)
      call("POST", own .. "/tools/" .. name, input)
    end,
    read = function(path)
      call("GET", "/files?path=" .. path)
    end,
    write = function(path, bytes)
      call("POST", "/files?path=" .. path, bytes)
    end,
    create = function()
      call("DELETE", "/sandboxes/" .. create().sandboxID)
    end,
    fork = function()
      call("DELETE", "/sandboxes/" .. json.decode(call("POST", own .. "/fork"))[1].sandbox.sandboxID)
    end,
    ls = route("GET", "/sandboxes"),
    ps = route("POST", "/process.Process/List"),
    list = route("POST", "/filesystem.Filesystem/ListDir"),
    remove = route("POST", "/filesystem.Filesystem/Remove"),
    snapshot = route("POST", own .. "/snapshots"),
  },
    made.sandboxID
end

---@class BenchPlace
---@field provider string
---@field sandbox moonbox.Sandbox
---@field calls table<string, BenchCalls> By interface.

interfaces.names = { "command line", "Lua", "MCP", "HTTP" }

---Makes a sandbox and opens every interface to it. Closing the result ends the servers.
---@param provider string
---@return BenchPlace
function interfaces.open(provider)
  local file = ("%s/%s.lua"):format(bench.scratch, provider)
  local source = [[local moonbox = require "moonbox"
    return moonbox.defineSandbox { backend = moonbox.backend(%q, { allowUnenforcedEgress = true }) }]]
  moonbox.fs.writeFile(file, source:format(provider))
  local server = moonbox.process.spawn {
    argv = { bench.program, "serve", "-f", file, "--name", provider, "--listen", "0", "--ready", "0" },
    env = { MOONBOX_API_KEY = KEY },
  }
  local overHttp, id = http(server)
  local agent = moonbox.process.spawn { argv = { bench.program, "mcp", "-f", file, "--id", id } }
  local definition = moonbox.load(file)
  local sandbox = definition:resume(id)
  local calls = {
    ["command line"] = commandLine(file, id),
    Lua = lua(definition, sandbox),
    MCP = mcp(agent),
    HTTP = overHttp,
  }
  return setmetatable({ provider = provider, sandbox = sandbox, calls = calls }, {
    __close = function()
      for _, process in ipairs { agent, server } do
        process:kill "TERM"
        process:wait()
      end
    end,
  })
end

return interfaces
