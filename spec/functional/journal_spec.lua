local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function open(options)
  return moonbox.defineSandbox({ backend = moonbox.backend("native", options) }):createScoped()
end

local function finished(sandbox, command)
  local process = sandbox:spawn { command = command }
  process:detach()
  process:wait()
  return process.id
end

-- What a reader gets of stdout: the bytes, and the count of those that gaps stand for.
local function replay(process)
  local parts, gaps = {}, 0
  for chunk, stream, missing in process.read, process do
    if stream == "stdout" then
      parts[#parts + 1], gaps = not missing and chunk or nil, gaps + (missing or 0)
    end
  end
  return table.concat(parts), gaps
end

local numbers = checks.shell("seq 400000").stdout

describe("a journal", function()
  it("is read from an offset of each stream", function()
    local sandbox <close> = open()
    local id = finished(sandbox, "printf abcdef; printf uvwxyz >&2")
    local process, got = sandbox:process(id, { stdoutOffset = 2, stderrOffset = 5 }), {}
    for chunk, stream in process.read, process do
      got[stream] = (got[stream] or "") .. chunk
    end
    assert.same({ stdout = "cdef", stderr = "z" }, got)
    assert.equal("", (replay(sandbox:process(id, { stdoutOffset = 100 }))))
  end)

  it("keeps exactly the latest bytes, and counts the rest, for any cap, size and offset", function()
    math.randomseed(11)
    for _, cap in ipairs { 1, 7, 4096, 65536, math.random(70000, 300000) } do
      local sandbox <close> = open { journalBytes = cap }
      sandbox:writeFile("numbers", numbers)
      for round = 1, 8 do
        local size = ({ cap - 1, cap, cap + 1 })[round] or math.random(0, cap * 4)
        local id = finished(
          sandbox,
          ("head -c %d numbers | dd status=none bs=%d"):format(size, math.random(500, 90000))
        )
        if round % 2 == 0 then
          sandbox:stop()
        end
        local offset = round <= 3 and 0 or math.random(0, size)
        local start = math.max(offset, size - cap)
        local bytes, gaps = replay(sandbox:process(id, { stdoutOffset = offset }))
        assert.equal(start - offset, gaps)
        assert.is_true(bytes == numbers:sub(start + 1, size))
      end
    end
  end)

  it("has its gap marked on stderr by `logs`", function()
    local session =
      checks.session(harness.definition '{ backend = moonbox.backend("native", { journalBytes = 4 }) }')
    local id = session:detach "printf 0123456789"
    session:ok("wait", id)
    local result = session:cli("logs", id)
    assert.equal("6789", result.stdout)
    checks.contains(result.stderr, "6 bytes of stdout dropped")
  end)

  it("is damaged without harm to the sandbox or to other journals", function()
    local sandbox <close> = open()
    local hurt, sound = finished(sandbox, "echo one"), finished(sandbox, "echo two")
    sandbox:stop()
    for _, ending in ipairs { ".job", ".out" } do
      local file <close> = io.open(sandbox:raw().directory .. "/jobs/" .. hurt .. ending, "w")
      file:write "nonsense"
    end
    assert.equal("lost", sandbox:processes()[1].state)
    assert.equal("", (replay(sandbox:process(hurt))))
    assert.equal("two\n", (replay(sandbox:process(sound))))
  end)

  it("is pruned once it is among the oldest of many, unless its process runs", function()
    local sandbox <close> = open()
    local running, oldest = sandbox:spawn "sleep 600", finished(sandbox, "true")
    local newest
    for _ = 1, 1100 do
      newest = sandbox:spawn { argv = { "true" } }
      newest:wait()
    end
    local listed = sandbox:processes()
    assert.is_true(#listed >= 1000 and #listed < 1100, #listed)
    assert.same({ running.id, newest.id }, { listed[1].id, listed[#listed].id })
    assert.equal("not_found", harness.failure(sandbox.process, sandbox, oldest).code)
  end)

  it("is not kept for a command whose caller took the result", function()
    local sandbox <close> = open()
    sandbox:run "seq 100000"
    assert.same({}, sandbox:processes())
    for _, entry in ipairs(moonbox.fs.listDir(sandbox:raw().directory .. "/jobs")) do
      assert.is_nil(entry.name:find "^%d", entry.name)
    end
  end)
end)

describe("a process with more output than its journal holds", function()
  local small = { journalBytes = 4096, processOutputBufferBytes = 4096 }

  it("is held back by a slow starter, who loses nothing", function()
    local sandbox <close> = open(small)
    local process = sandbox:spawn "seq 400000; touch finished"
    -- An equal job that nobody holds back has time to finish twice.
    finished(sandbox, "seq 400000; seq 400000")
    assert.is_nil(sandbox:stat "finished")
    local bytes, gaps = replay(process)
    assert.is_true(bytes == numbers and gaps == 0)
    assert.same({ 0, "file" }, { process:wait().exitCode, sandbox:stat("finished").type })
  end)

  it("is not held back by another reader, who learns what it missed", function()
    local sandbox <close> = open(small)
    local process = sandbox:spawn { command = "echo 0; read -r; seq 400000", stdin = true }
    local other = sandbox:process(process.id)
    assert.equal("0\n", (other:read()))
    process:write "\n"
    assert.is_true(replay(process) == "0\n" .. numbers)
    local bytes, gaps = replay(other)
    assert.is_true(gaps > 0)
    assert.equal(#numbers, #bytes + gaps)
    assert.equal(numbers:sub(-4096), bytes:sub(-4096))
  end)

  it("loses nothing to a reader while another task waits", function()
    local sandbox <close> = open(small)
    local process = sandbox:spawn "seq 400000"
    local results = moonbox.all {
      function()
        return process:wait().exitCode
      end,
      function()
        return replay(process) == numbers
      end,
    }
    assert.same({ 0, true }, results)
  end)
end)

describe("waiting before reading", function()
  it("neither hangs nor loses output that the journal holds", function()
    local sandbox <close> = open()
    local process = sandbox:spawn "seq 400000; exit 2"
    assert.equal(2, process:wait().exitCode)
    assert.is_true(replay(process) == numbers)
  end)

  it("can time out and be tried again", function()
    local sandbox <close> = open()
    local process = sandbox:spawn { command = "echo a; cat", stdin = true }
    assert.equal("timeout", harness.failure(process.wait, process, { timeoutMs = 20 }).code)
    process:write "b"
    process:closeStdin()
    assert.equal(0, process:wait().exitCode)
    assert.equal("a\nb", (replay(process)))
  end)
end)
