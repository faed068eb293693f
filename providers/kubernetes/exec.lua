---A byte stream to a program in a pod, through the API server's exec over WebSocket.
local clusters = require "moonbox.providers.kubernetes.cluster"
local core = require "moonbox.core.task"
local errors = require "moonbox.errors"
local escape = require("moonbox.http").escape
local json = require "moonbox.core.json"
local layout = require "moonbox.providers.kubernetes.layout"
local status = require "moonbox.providers.kubernetes.status"
local tables = require "moonbox.tables"
local tasks = require "moonbox.tasks"
local websocket = require "moonbox.http.websocket"

local exec = {}

---A message's first byte.
local STDIN, STDOUT, STATUS = "\0", "\1", "\3"
local PROTOCOLS = { "v5.channel.k8s.io", "v4.channel.k8s.io" }

local LAST_WORDS_BYTES = 2000
local FIRST_PAUSE_MS, LONGEST_PAUSE_MS, ATTEMPTS_PER_LOOK = 10, 1000, 5
---An empty message at this pace keeps load balancers from closing a quiet stream, and finds a dead one.
local KEEP_ALIVE_MS = 30000

---@class moonbox.kubernetes.Target
---@field whereabouts moonbox.kubernetes.Whereabouts
---@field server string
---@field pod string
---@field container string
---@field hasGateway boolean

---A program's input and output.
---@class moonbox.kubernetes.Stream
---@field said string The end of its stderr, and why it has ended.
---@field package socket moonbox.WebSocket
---@field package unread? string
---@field package keepingAlive? moonbox.Task
local Stream = {}
Stream.__index = Stream

---@return string?
function Stream:read()
  local unread = self.unread
  self.unread = nil
  while not unread do
    local message = self.socket:receive()
    if not message then
      return nil
    end
    local channel, bytes = message:sub(1, 1), message:sub(2)
    if channel == STDOUT then
      unread = bytes ~= "" and bytes or nil
    else
      local isStatus, outcome = pcall(json.decode, channel == STATUS and bytes or "")
      local words = isStatus and tostring(outcome.message or "") or bytes
      self.said = (self.said .. words:gsub("%c", " ")):sub(-LAST_WORDS_BYTES)
    end
  end
  return unread
end

---@param bytes string
function Stream:write(bytes)
  self.socket:send(STDIN .. bytes)
end

function Stream:close()
  if self.keepingAlive then
    self.keepingAlive:cancel()
  end
  self.socket:close()
end

---The API server agrees to a stream before it asks the node, so only the program's first words tell
---that it runs.
---@param socket moonbox.WebSocket
---@return moonbox.kubernetes.Stream?
---@return moonbox.Error? refusal
local function awaitFirstWords(socket)
  local stream = setmetatable({ socket = socket, said = "" }, Stream)
  local _ <close> = tasks.defer(function()
    if not stream.unread then
      socket:close()
    end
  end)
  stream.unread = stream:read()
  if not stream.unread then
    return nil, errors.new("not_running", "the sandbox's pod does not answer: " .. stream.said)
  end
  return stream
end

---@param cluster moonbox.kubernetes.Cluster
---@param target moonbox.kubernetes.Target
---@param arguments string[]
---@param isRenewing boolean The last credentials were refused.
---@return moonbox.kubernetes.Stream?
---@return any refusal
local function open(cluster, target, arguments, isRenewing)
  local client = cluster.client
  local url = ("%s%s/exec?stdin=1&stdout=1&stderr=1&container=%s"):format(
    client.url,
    cluster:path("pods", target.pod),
    target.container
  )
  for _, word in ipairs(tables.joined({ layout.GUEST }, arguments)) do
    url = url .. "&command=" .. escape(word)
  end
  local request =
    { path = "", action = "cannot reach the pod " .. target.pod, headers = client.headers(isRenewing) }
  local socket, response =
    websocket.open(tables.copy(client.transport(), { url = url, headers = request.headers }), PROTOCOLS)
  if response then
    return nil, require("moonbox.api.failures").ofAnswer(client, request, response, response.body)
  end
  return awaitFirstWords(assert(socket))
end

---Raises for a pod that will not start.
---@param cluster moonbox.kubernetes.Cluster
---@param name string
---@return boolean
local function isStarting(cluster, name)
  local pod = cluster:get("pods", name)
  if not pod or status.hasEnded(pod) or status.hasStarted(pod, layout.SANDBOX) then
    return false
  end
  local failure = status.failureToStart(pod)
  return not failure or error(failure)
end

---Exec works most of a second before the pod's status says so. So it is tried, and the status is
---only asked whether to go on.
---@param target moonbox.kubernetes.Target
---@param arguments string[]
---@return moonbox.kubernetes.Stream
local function connect(target, arguments)
  local cluster, pause = clusters.at(target.whereabouts), FIRST_PAUSE_MS
  local wasRefused, isLastAttempt = false, false
  for attempt = 1, math.maxinteger do
    local stream, refusal = open(cluster, target, arguments, wasRefused)
    if stream then
      return stream
    elseif refusal.status == 403 or refusal.status == 401 and wasRefused then
      error(refusal)
    elseif refusal.status == 404 or isLastAttempt and refusal.status ~= 429 then
      refusal.code = "not_running"
      error(refusal)
    end
    isLastAttempt = attempt % ATTEMPTS_PER_LOOK == 0 and not isStarting(cluster, target.pod)
    wasRefused = refusal.status == 401
    core.sleep(refusal.retryAfterMs or pause)
    pause = math.min(pause * 1.15, LONGEST_PAUSE_MS)
  end
  error "unreachable"
end

---@param target moonbox.kubernetes.Target
---@param arguments string[] For the guest, which then speaks first.
---@return moonbox.kubernetes.Stream
---@return fun(): string explain
function exec.dial(target, arguments)
  local stream = connect(target, arguments)
  stream.keepingAlive = tasks.spawn(function()
    while true do
      core.sleep(KEEP_ALIVE_MS)
      stream:write ""
    end
  end)
  return stream, function()
    return stream.said
  end
end

return exec
