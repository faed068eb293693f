---Commands and files, through the API that runs in each Blaxel sandbox.
local Spool = require "moonbox.hosted.spool"
local moonbox = require "moonbox"
local system = require "moonbox.core.system"

local inside = {}

local escape = moonbox.http.escape

local PART_BYTES = 4 << 20 -- the gateway takes requests of up to 5 MB
local WAIT_SECONDS = 55 -- and waits for up to 60

---The gateway's failures have an object as `error`. Only the sandbox's own 404 is about a file.
---@param failure moonbox.api.Failure
---@param startupTimeoutMs integer
local function explain(failure, startupTimeoutMs)
  local gateway = type(failure.data) == "table" and failure.data.error
  if failure.status == 404 and type(gateway) ~= "string" then
    local code = type(gateway) == "table" and gateway.code
    failure.status, failure.transient = nil, code == "WORKLOAD_UNAVAILABLE"
    failure.patienceMs = startupTimeoutMs
    failure.code = code == "WORKLOAD_NOT_FOUND" and "not_found" or "unavailable"
    failure.reason = failure.code == "not_found" and "gone" or nil
  elseif failure.status == 422 then
    failure.code = "io_failed"
  end
end

---The record of a process whose answer was lost, once it has ended.
---@param client moonbox.api.Client
---@param name string
---@return table?
local function recover(client, name)
  local ok, record = pcall(moonbox.api.poll, WAIT_SECONDS * 1000, "waiting for the command", function()
    local found = client:call { path = "/process/" .. name }
    return found.status ~= "running" and found
  end)
  return ok and record or moonbox.errors.is(record, "cancelled") and error(record, 0) or nil
end

---@param client moonbox.api.Client
---@param command string
---@param options { env?: table<string, string>, repeatable: boolean, patienceMs?: integer }
---@return string stdout
local function run(client, command, options)
  local name = not options.repeatable and "moonbox-" .. system.randomHex(24) or nil
  local ok, record = pcall(client.call, client, {
    path = "/process",
    json = {
      command = command,
      name = name,
      env = options.env,
      workingDir = "/",
      waitForCompletion = true,
      timeout = WAIT_SECONDS,
    },
    action = "cannot run a command",
    repeatable = options.repeatable,
    patienceMs = options.patienceMs,
  })
  if not ok then
    local mayHaveRun = name and moonbox.errors.is(record) and record.transient and not record.untouched
    record = mayHaveRun and recover(client, name --[[@as string]]) or error(record, 0)
  end
  return record.stdout or record.logs or ""
end

---@param client moonbox.api.Client
---@param path string
---@param range? string
---@return string?
local function download(client, path, range)
  local bytes, response = client:bytes {
    path = "/filesystem/" .. escape(path),
    headers = { accept = "application/octet-stream", range = range },
    action = "cannot read " .. path,
    tolerate = not range and { 404 } or nil,
  }
  if bytes and range and response.status ~= 206 then
    moonbox.errors.raise(
      "io_failed",
      ("cannot read %s: Blaxel sent more than the part asked for"):format(path)
    )
  end
  return bytes
end

---@param bytes string
---@return table[]
local function form(bytes)
  return { { name = "file", filename = "file", bytes = bytes } }
end

---@param client moonbox.api.Client
---@param path string
---@param bytes string
local function uploadInParts(client, path, bytes)
  local action, parts = "cannot write " .. path, {}
  local begun = client:call {
    path = "/filesystem-multipart/initiate/" .. escape(path),
    json = { permissions = "0644" },
    action = action,
    repeatable = true,
  }
  local upload = "/filesystem-multipart/" .. escape(begun.uploadId)
  local _ <close> = require("moonbox.tasks").defer(function(failure)
    if failure then
      pcall(client.call, client, { method = "DELETE", path = upload .. "/abort" })
    end
  end)
  for number = 1, math.ceil(#bytes / PART_BYTES) do
    local part = client:call {
      method = "PUT",
      path = upload .. "/part",
      query = { partNumber = number },
      form = form(bytes:sub((number - 1) * PART_BYTES + 1, number * PART_BYTES)),
      action = action,
    }
    parts[number] = { partNumber = number, etag = part.etag }
  end
  client:call { path = upload .. "/complete", json = { parts = parts }, action = action }
end

---@param url string
---@param login moonbox.blaxel.Login
---@param startupTimeoutMs integer
---@return moonbox.Instance
---@return fun(command: string): string probe Tries a command until the sandbox has started, or its caller gives up.
function inside.instance(url, login, startupTimeoutMs)
  local client = moonbox.api.client {
    name = "Blaxel",
    url = url,
    headers = login.headers,
    loginHint = require("moonbox.providers.blaxel.login").HINT,
    explain = function(failure)
      explain(failure, startupTimeoutMs)
    end,
  }
  ---@param path string
  ---@param bytes string
  local function writeFile(path, bytes)
    if #bytes > PART_BYTES then
      return uploadInParts(client, path, bytes)
    end
    client:call {
      method = "PUT",
      path = "/filesystem/" .. escape(path),
      form = form(bytes),
      action = "cannot write " .. path,
    }
  end
  ---@type moonbox.spool.Service
  local service = {
    run = function(command, options)
      return run(client, command, options)
    end,
    readRange = function(path, offset, size)
      return download(client, path, ("bytes=%d-%d"):format(offset, offset + size - 1)) --[[@as string]]
    end,
    writeFile = writeFile,
  }
  return Spool.instance(service, function(path)
    return download(client, path)
  end),
    function(command)
      return run(client, command, { repeatable = true, patienceMs = math.maxinteger })
    end
end

return inside
