local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local serve = require "spec.support.serve"

local function gzip(command)
  return moonbox.process.run({ command = command .. " | gzip" }).stdout
end

describe("serve's limits and refusals", function()
  local server, box

  lazy_setup(function()
    server = serve.start { "--max-upload", "2", "--ready", "0", mebibytes = 192 }
    box = server:create()
  end)

  lazy_teardown(function()
    server:stop()
    assert.equal("", server.log)
  end)

  it("names what is wrong with a create", function()
    for body, expected in pairs {
      ["{"] = { 400, "malformed" },
      ["[1]"] = { 400, "JSON object" },
      ["{}"] = { 400, "lacks templateID" },
      ['{"templateID":"base","timout":5}'] = { 400, "timeout" },
      ['{"templateID":"base","timeout":-1}'] = { 400, "whole number" },
      ['{"templateID":"base","envVars":{"A=B":"c"}}'] = { 400, "name of a variable" },
      ['{"templateID":"base","envVars":{"A":"\\u0000"}}'] = { 400, "NUL" },
      ['{"templateID":"base","mcp":{"x":{}}}'] = { 501, "does not support mcp" },
      ['{"templateID":"base","network":{"dnsServers":[]}}'] = { 501, "dnsServers" },
      ['{"templateID":"other"}'] = { 404, "--template" },
      ['{"templateID":"base"}' .. (" "):rep(1 << 20)] = { 413, "1 MiB" },
    } do
      local status, reply = server:call("POST", "/v2/sandboxes", body)
      assert.same({ expected[1], expected[1] }, { status, reply.code })
      assert.matches(expected[2], reply.message, 1, true)
    end
    assert.equal(1, #server:ok("GET", "/v2/sandboxes"))
    local older = '\u{FEFF}{"templateID":"base","timeout":300,"secure":true,"allow_internet_access":true}\r\n'
    assert.equal(201, (server:call("POST", "/sandboxes", older)))
  end)

  it("refuses a head, metadata, network entries and watchers past their limits", function()
    local function padded(size)
      return (server:call("GET", "/v2/sandboxes", nil, { ["X-Padding"] = ("x"):rep(size) }))
    end
    assert.same({ 200, 431 }, { padded(16 << 10), padded(40 << 10) })
    assert.equal(414, (server:call("GET", "/" .. ("x"):rep(40 << 10))))
    local function labelled(size)
      return (box:call("POST", "/files?path=/tmp/m", "", { ["X-Metadata-Note"] = ("x"):rep(size) }))
    end
    assert.same({ 200, 400 }, { labelled(100), labelled(4097) })
    local hosts = {}
    for index = 1, 1001 do
      hosts[index] = index .. ".a.test"
    end
    local _, reply =
      server:call("POST", "/v2/sandboxes", { templateID = "base", network = { allowOut = hosts } })
    assert.matches("limit of 1000 entries", reply.message)
    for count = 1, 65 do
      local status = box:call("POST", "/filesystem.Filesystem/CreateWatcher", { path = "/tmp" })
      assert.equal(count <= 64 and 200 or 429, status)
    end
  end)

  it("refuses a listing of over 200,000 entries", function()
    local made = box:run [[mkdir -p /dev/shm/top/{a,b}; cd /dev/shm/top; touch a/0; python3 -c '
import os
for name in range(1, 200000): os.link("a/0", ("a/%d" if name < 10 else "b/%d") % name)']]
    assert.equal("", made.stderr)
    local function list(path, depth)
      local status, reply = box:call("POST", "/filesystem.Filesystem/ListDir", { path = path, depth = depth })
      return status == 200 and #reply.entries or reply.message
    end
    assert.same({ 2, 10 }, { list("/dev/shm/top", 1), list("/dev/shm/top/a", 2) })
    assert.matches("over the limit of 200000 entries", list("/dev/shm/top", 2))
  end)

  it("refuses a message of over 32 MiB", function()
    local function stat(size)
      return select(2, box:call("POST", "/filesystem.Filesystem/Stat", '{"path":"/"}' .. (" "):rep(size)))
    end
    assert.equal("/", stat(2 << 20).entry.path)
    assert.matches("over the limit of 32 MiB", stat(32 << 20).message)
  end)

  it("tells a missing route from a wrong method", function()
    assert.equal(404, (server:call("GET", "/nothing/here")))
    assert.equal(405, (server:call("PUT", "/v2/sandboxes")))
  end)

  it("refuses an upload past the limit, inflated or not, and keeps the old file", function()
    assert.equal(200, (box:call("POST", "/files?path=f", ("x"):rep(2 << 20))))
    assert.equal(413, (box:call("POST", "/files?path=f", ("y"):rep((2 << 20) + 1))))
    local zipped = { ["Content-Encoding"] = "gzip" }
    assert.equal(413, (box:call("POST", "/files?path=f", gzip "head -c 50000000 /dev/zero", zipped)))
    assert.equal("f\nx2097152\n", box:run("ls -A; head -c1 f; wc -c <f").stdout)
  end)

  it("takes gzip of several members, and no file from a body that is cut short", function()
    local zipped, whole = { ["Content-Encoding"] = "gzip" }, gzip "printf one" .. gzip "printf two"
    assert.equal(200, (box:call("POST", "/files?path=z", whole, zipped)))
    assert.equal(400, (box:call("POST", "/files?path=z", whole:sub(1, -5), zipped)))
    assert.equal(400, (box:call("POST", "/files?path=z", "not gzip", zipped)))
    local form = { ["Content-Type"] = "multipart/form-data; boundary=edge" }
    local part =
      '--edge\r\nContent-Disposition: form-data; name="file"; filename="z"\r\n\r\nthree, and some more'
    assert.equal(400, (box:call("POST", "/files", part, form)))
    assert.equal(400, (box:call("POST", "/files", part, { ["Content-Type"] = "multipart/form-data" })))
    assert.equal("onetwo", select(2, box:call("GET", "/files?path=z")))
    assert.equal(200, (box:call("POST", "/files", part .. "\r\n--edge--\r\n", form)))
    assert.equal("three, and some more", select(2, box:call("GET", "/files?path=z")))
  end)

  it("splits any form into its files, however it is cut into chunks", function()
    math.randomseed(4)
    local fragments = { "\r", "\n", "\r\n--", "\r\n--edg", "-", "\0", ("x"):rep(70000), "" }
    for _ = 1, 15 do
      local expected, body = {}, ""
      for index = 1, math.random(4) do
        expected[index] = ""
        for _ = 1, math.random(0, 5) do
          expected[index] = expected[index] .. fragments[math.random(#fragments)]
        end
        local head = '--edge\r\nContent-Disposition: form-data; name="file"; filename="p%d"\r\n\r\n'
        body = body .. head:format(index) .. expected[index] .. "\r\n"
      end
      body = body .. "--edge--\r\n"
      local _, written = box:call("POST", "/files", function()
        local chunk = body:sub(1, math.random(#body > 300 and 40000 or 9))
        body = body:sub(#chunk + 1)
        return chunk ~= "" and chunk or nil
      end, { ["Content-Type"] = "multipart/form-data; boundary=edge" })
      assert.equal(#expected, #written, written.message)
      for index, contents in ipairs(expected) do
        assert.is_true(contents == select(2, box:call("GET", "/files?path=p" .. index)))
      end
    end
  end)

  it("refuses a broken message of envd's", function()
    local path, streamed = "/process.Process/Start", { ["Content-Type"] = "application/connect+json" }
    for body, code in pairs {
      ["{}"] = "invalid_argument",
      [serve.envelope { process = { cmd = 1 } }] = "invalid_argument",
      [serve.envelope { process = { cmd = "/missing" } }] = "invalid_argument",
      ["\0\255\255\255\255"] = "resource_exhausted",
      [serve.envelope { process = { cmd = "true" }, later = 1 }] = '"exited":true',
    } do
      assert.matches(code, select(2, box:call("POST", path, body, streamed)))
    end
    local status, reply = box:call("POST", "/filesystem.Filesystem/Remove", {})
    assert.same({ 400, "invalid_argument" }, { status, reply.code })
  end)

  it("refuses sandboxes past the limit until one is killed", function()
    local small <close> = serve.start { "--max-sandboxes", "2", mebibytes = 128 }
    local statuses = {}
    local function create()
      table.insert(statuses, (small:call("POST", "/sandboxes", { templateID = "base" })))
    end
    moonbox.all { create, create, create }
    table.sort(statuses)
    assert.same({ 201, 201, 429 }, statuses)
    small:ok("DELETE", "/sandboxes/" .. small:ok("GET", "/sandboxes")[1].sandboxID)
    small:create()
  end)

  it("refuses connections past the limit until one closes", function()
    local small <close> = serve.start { "--max-connections", "2", "--ready", "0", mebibytes = 128 }
    local own = small:create()
    local _, _, first = own:start "sleep 100"
    local _, _, second = own:start "sleep 100"
    local status, reply = small:call("GET", "/health")
    assert.equal(503, status)
    assert.matches("2 connections", reply.message)
    first:close()
    harness.eventually(function()
      return small:call("GET", "/health") == 200
    end)
    second:close()
  end)

  it("holds little of a large upload, download or output that nobody reads", function()
    local large <close> = serve.start { "--ready", "0", mebibytes = 128 }
    local own, block, left = large:create(), ("x"):rep(1 << 20), 150
    local function peakMiB()
      return tonumber(
        moonbox.fs.readFile(("/proc/%d/status"):format(large.process.pid)):match "VmHWM:%s*(%d+)"
      ) / 1024
    end
    local before = peakMiB()
    local _, _, unread = own:start "yes"
    assert.equal(200, (own:call("POST", "/files?path=large", function()
      left = left - 1
      return left >= 0 and block or nil
    end)))
    local url, size = large.url .. "/files?path=large", 0
    local download = moonbox.http.open { url = url, headers = own.headers }
    repeat
      local chunk = download:read()
      size = size + #(chunk or "")
    until not chunk
    assert.equal(150 << 20, size)
    unread:close()
    large:ok("DELETE", own.path)
    if harness.isSanitized then
      return pending "memory is measured, but not under the sanitizers"
    end
    assert.is_true(peakMiB() - before < 40, peakMiB() - before)
  end)
end)
