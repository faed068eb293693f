-- Input past a stated limit is refused by name, in far less memory than taking it would need.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local images = require "spec.support.images"

local function capped(mebibytes, command)
  return checks.shell(command, { argv = checks.capped(mebibytes, {}) })
end

-- Runs Lua that has a `sandbox`, and `try`, which prints "ok" or the failure of a call.
local function script(mebibytes, definition, body)
  local source = ([[
    local moonbox = require "moonbox"
    local sandbox <close> = moonbox.defineSandbox(%s):createScoped()
    local function try(...)
      local ok, failure = pcall(...)
      print(ok and "ok" or failure.message)
    end
    %s]]):format(definition, body)
  local result = capped(mebibytes, "$MOONBOX script " .. harness.folder { ["s.lua"] = source } .. "/s.lua")
  assert.equal(0, result.exitCode, result.stderr)
  return result.stdout
end

describe("under a cap on memory", function()
  it("a script that takes more than the cap fails", function()
    if harness.isSanitized then
      return pending "not under the sanitizers, which cannot run under a cap"
    end
    checks.contains(script(64, "", 'print(pcall(string.rep, "x", 100 << 20))'), "not enough memory")
  end)

  it("a file that is too large to read whole is refused before it is read", function()
    local printed = script(
      64,
      "",
      [[
      sandbox:run "echo a > small; truncate -s 257M large; truncate -s 1025M huge"
      try(sandbox.tools.read_file, { filePath = "small" })
      try(sandbox.readFile, sandbox, "huge", { maxBytes = 10 })
      try(sandbox.readFile, sandbox, "huge")
      try(sandbox.tools.read_file, { filePath = "large" })
      try(sandbox.tools.edit_file, { path = "large", edits = { { oldText = "a", newText = "b" } } })]]
    )
    assert.matches("^ok\nok\n[^\n]*over 1 GiB[^\n]*\n[^\n]*over 256 MiB[^\n]*\n[^\n]*over 256 MiB", printed)
  end)

  it("a command or a request that is too long is refused, and the sandbox goes on", function()
    local printed = script(
      96,
      "",
      [[
      try(sandbox.run, sandbox, "#" .. ("x"):rep(2 << 20))
      try(sandbox.run, sandbox, { command = "true", env = { A = ("x"):rep(5 << 20) } })
      try(sandbox.run, sandbox, "#" .. ("x"):rep(1000 << 10))]]
    )
    assert.matches("^[^\n]*1 MiB[^\n]*\n[^\n]*4 MiB[^\n]*\nok\n$", printed)
  end)

  it("a host command's arguments and input are refused", function()
    local printed = script(
      192,
      '{ backend = "virtual", commands = { size = function(ctx) return #ctx.args + #ctx.stdin .. "\\n" end } }',
      [[
      local result = sandbox:run "echo | size a; size $(yes a | head -n 200001); yes | size"
      io.write(result.stdout, result.stderr)]]
    )
    assert.matches("^2\nsize: [^\n]*over 200000 arguments[^\n]*\nsize: [^\n]*limit of 64 MiB\n$", printed)
  end)

  it("more input than 256 MiB for all host commands together is refused", function()
    local printed = script(
      768,
      [[{ backend = "virtual", commands = { hold = function(ctx)
        local size = #ctx.stdin
        ctx.fs:writeFile("held", size .. "\n")
        moonbox.sleep(600000)
      end } }]],
      [[
      local result = sandbox:run [=[for _ in 1 2 3 4; do
        head -c 60M /dev/zero | hold >/dev/null 2>&1 &
        until cat held 2>/dev/null; do sleep .01; done; rm held
      done; head -c 60M /dev/zero | hold]=]
      io.write(result.stdout, result.stderr)]]
    )
    assert.equal(("62914560\n"):rep(4) .. "hold: the running host calls hold too much input\n", printed)
  end)

  it("a host command is turned away while 4,096 are open", function()
    local calls = [[
import os, resource, socket, subprocess
resource.setrlimit(resource.RLIMIT_NOFILE, (4200, 4200))
held = [socket.socket(socket.AF_UNIX) for _ in range(4096)]
for call in held + [last := socket.socket(socket.AF_UNIX)]:
    call.connect(os.environ["PATH"].split(":")[0] + "/.socket")
print(last.recv(1), subprocess.run("nothing").returncode)
for call in held: call.close()
while subprocess.run("nothing").returncode: pass
print("served")]]
    local body = ('io.write(sandbox:run({ argv = { "python3", "-c", %q } }).stdout)'):format(calls)
    assert.equal("b'' 126\nserved\n", script(128, "{ commands = { nothing = function() end } }", body))
  end)

  it("too many edits or results are refused, and so is a line that is too long to search", function()
    local printed = script(
      256,
      "",
      [[
      sandbox:run "seq -f '<%g>' 1001 > f; head -c 65M /dev/zero | tr '\\0' a > long"
      local edits = {}
      for index = 1, 1001 do
        edits[index] = { oldText = "<" .. index .. ">", newText = "" }
      end
      try(sandbox.tools.edit_file, { path = "f", edits = edits })
      try(sandbox.tools.edit_file, { path = "f", edits = { table.unpack(edits, 2) } })
      try(sandbox.tools.grep, { pattern = "a", path = "f", limit = 1001 })
      try(sandbox.tools.grep, { pattern = "a", path = "f", limit = 1000 })
      try(sandbox.tools.grep, { pattern = "a", path = "long" })]]
    )
    assert.matches(
      "^[^\n]*1 to 1000 items[^\n]*\nok\n[^\n]*1 to 1000[^\n]*\nok\n[^\n]*line of over 64 MiB\n$",
      printed
    )
  end)

  it("too many open files, or too long a path, on virtual are refused", function()
    local printed = script(
      64,
      '{ backend = "virtual" }',
      [[
      local result = sandbox:run [=[
        (for count in {1..2000}; do exec {fd}</dev/null || break; done; echo $((count / 100))00)
        path=; for depth in {1..30}; do path+=$(printf %0199d)/; mkdir $path || break; done; echo $depth]=]
      io.write(result.stdout, result.stderr)]]
    )
    assert.matches("^1000\n21\n.*Too many open files\n.*File name too long\n$", printed)
  end)

  it("a file of a Lua filesystem is refused", function()
    local printed = script(
      192,
      [[{ backend = moonbox.backend("virtual", { mounts = { { mountPoint = "/m", mode = "rw", source = {
        stat = function(path) return path == "/" and { type = "directory" } or nil end,
        readFile = function() end, readdir = function() return {} end, writeFile = function() end } } } }) }]],
      [[
      try(sandbox.writeFile, sandbox, "/m/small", "x")
      try(sandbox.writeFile, sandbox, "/m/large", ("x"):rep(65 << 20))]]
    )
    assert.matches("^ok\n[^\n]*64 MiB", printed)
  end)

  it("a message of MCP is refused, and the next is answered", function()
    local ping = [[{"jsonrpc":"2.0","id":7,"method":"ping"}]]
    local result = capped(160, ("{ head -c 200M /dev/zero; echo; echo '%s'; } | $MOONBOX mcp"):format(ping))
    assert.matches('^[^\n]*limit of 64 MiB[^\n]*\n[^\n]*"id":7', result.stdout)
  end)

  it("more input than 256 MiB is refused for a plugin whose exec blocks", function()
    local plugin = harness.root .. "/spec/support/plugins/bare.lua"
    local source = 'dofile %q\nreturn require("moonbox").defineSandbox { backend = "blocking" }'
    local file = harness.folder { ["sandbox.lua"] = source:format(plugin) } .. "/sandbox.lua"
    local function count(size)
      local command =
        "truncate -s %s input; MOONBOX_ALLOW_UNENFORCED_EGRESS=1 $MOONBOX run -f %s -- wc -c <input"
      return capped(640, command:format(size, file))
    end
    assert.equal("1048576\n", count("1M").stdout)
    checks.refused(count "10G", 125, "over 256 MiB")
  end)

  it("an image with too many layers or too large a document is refused", function()
    local function pull(layers, settings)
      local blobs = {}
      local layout = images.layoutOf(blobs, { images.add(blobs, images.manifest(blobs, layers, settings)) })
      return capped(64, "$MOONBOX image pull oci:" .. layout)
    end
    local layer, many = images.tar { { "f", "x" } }, {}
    for index = 1, 257 do
      many[index] = layer
    end
    assert.equal(0, pull({ layer }).exitCode)
    checks.refused(pull(many), 1, "limit of 256 layers")
    checks.refused(pull({ layer }, { Env = { "A=" .. ("x"):rep(5 << 20) } }), 1, "4 MiB")
  end)

  it("a layer that says it is too large is refused before it is read", function()
    local function pull(fileGiB, layerGiB)
      local size = ("21 size=%d\n"):format(fileGiB << 30)
      local blobs = {}
      local manifest = images.manifest(blobs, { images.tar { { "header", size, type = "x" }, { "f" } } })
      manifest.layers[1].size = layerGiB and layerGiB << 30 or manifest.layers[1].size
      return capped(64, "$MOONBOX image pull oci:" .. images.layoutOf(blobs, { images.add(blobs, manifest) }))
    end
    checks.refused(pull(127), 1, "damaged")
    checks.refused(pull(129), 1, "it is over the limit of 128 GiB")
    checks.refused(pull(127, 129), 1, "a layer over the limit of 128 GiB")
  end)

  it("nesting in virtual's programs is refused, and so is a glob that multiplies", function()
    local printed = script(
      128,
      '{ backend = "virtual" }',
      [[
      for _, depth in ipairs { 50, 5000 } do
        for _, form in ipairs { "find . %s-true%s", "grep -E '%sa%s' <<< a" } do
          local spaced = form:find "^find" and { "'(' ", " ')'" } or { "(", ")" }
          local result = sandbox:run(form:format(spaced[1]:rep(depth), spaced[2]:rep(depth)))
          print(result.exitCode, result.stderr:sub(-100):match "[^\n]*")
        end
      end
      try(sandbox.tools.glob, { pattern = ("{a,b}"):rep(30) })]]
    )
    assert.matches("^0\t\n0\t\n1\t[^\n]*nest[^\n]*\n2\t[^\n]*nest[^\n]*\n[^\n]*too many", printed)
  end)
end)
