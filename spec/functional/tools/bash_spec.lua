local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("the bash tool", function()
  local sandbox = moonbox.defineSandbox({}):create()
  local bash = sandbox.tools.bash

  it("gives the exit code and both streams", function()
    assert.same(
      { exitCode = 7, stdout = "/workspace\n", stderr = "no end", truncated = false },
      bash { command = "pwd; cat; printf 'no end' >&2; exit 7" }
    )
    assert.equal(137, bash({ command = "kill -9 $$" }).exitCode)
    assert.equal("hi\n", sandbox.tools:bash({ command = "echo hi" }).stdout)
  end)

  it("keeps 2000 lines whole, and the last 2000 of more", function()
    local whole = bash { command = "seq 2000" }
    assert.is_false(whole.truncated)
    assert.matches("^1\n2\n.*\n2000\n$", whole.stdout)
    local cut = bash { command = "seq 1000000 >&2" }
    assert.is_true(cut.truncated)
    assert.matches(
      "^%[stderr truncated: showing last 2000 of 1000000 lines%]\n998001\n.*\n1000000\n$",
      cut.stderr
    )
  end)

  it("keeps no more than 50 KiB", function()
    local result = bash { command = "for i in $(seq 3000); do printf '%099d\\n' $i; done" }
    assert.matches("^%[stdout truncated: showing last 512 of 3000 lines%]\n0+2489\n", result.stdout)
  end)

  it("cuts a long line at 2000 UTF-16 units, between characters", function()
    local result = bash {
      command = "head -c 30000000 /dev/zero | tr '\\0' x; echo; printf a; printf '😀%.0s' {1..1000}",
    }
    assert.equal(("x"):rep(2000) .. " [truncated]\na" .. ("😀"):rep(999) .. " [truncated]", result.stdout)
    assert.is_false(result.truncated)
  end)

  it("replaces bytes that are not UTF-8, and keeps a character that arrives in halves", function()
    local result = bash { command = [[printf 'a\xff\0\xed\xa0\x80\xc3'; sleep 0.05; printf '\xa9']] }
    assert.equal("a\u{FFFD}\0" .. ("\u{FFFD}"):rep(3) .. "é", result.stdout)
  end)

  it("kills all that a command started at its timeout", function()
    local result = bash { command = "printf so-far >&2; setsid sleep 7001 & sleep 7002", timeout = 0.2 }
    assert.equal(124, result.exitCode)
    assert.equal("so-far\nThe command timed out after 1 s and was killed.\n", result.stderr)
    assert.equal("", bash({ command = "pgrep -x sleep" }).stdout)
  end)

  it("has the definition's time limit otherwise", function()
    local brief <close> =
      moonbox.defineSandbox({ backend = moonbox.backend("native", { timeoutMs = 50 }) }):createScoped()
    assert.equal(124, brief.tools.bash({ command = "sleep 60" }).exitCode)
    assert.equal(0, brief.tools.bash({ command = "sleep 0.1", timeout = 60 }).exitCode)
  end)

  it("refuses input that breaks its schema", function()
    assert.matches(
      'unknown key "comand".*did you mean "command"',
      harness.failure(bash, { comand = "ls" }).message
    )
    assert.matches("lacks command", harness.failure(bash).message)
    assert.matches(
      "timeout must be a number",
      harness.failure(bash, { command = "ls", timeout = "1" }).message
    )
    assert.equal("invalid_options", harness.failure(bash, { command = "a\0b" }).code)
  end)
end)

describe("moonbox tool", function()
  local function tool(session, name, input)
    return harness.cli { "tool", "-s", session, name, moonbox.json.encode(input) }
  end

  it("prints the result as JSON, and succeeds whatever a command's exit code", function()
    local result = tool("cli", "bash", { command = "echo hi; exit 3" })
    assert.equal(0, result.exitCode)
    assert.same(
      { exitCode = 3, stdout = "hi\n", stderr = "", truncated = false },
      moonbox.json.decode(result.stdout)
    )
  end)

  it("takes its input from stdin", function()
    local input = moonbox.json.encode { filePath = "large", content = ("x"):rep(1 << 20) }
    harness.ok({ "tool", "-s", "cli", "write_file", "-" }, { stdin = "\u{FEFF}" .. input .. "\r\n" })
    assert.equal("1048576 large\n", harness.ok { "run", "-s", "cli", "--", "wc", "-c", "large" })
  end)

  it("guards a changed file from one call to the next, and across a stop", function()
    local write = { filePath = "notes", content = "mine\n" }
    harness.ok { "run", "-s", "cli", "-c", "echo first >notes" }
    assert.matches("has not been read", tool("cli", "write_file", write).stderr)
    assert.equal(0, tool("cli", "read_file", { filePath = "notes" }).exitCode)
    harness.ok { "run", "-s", "cli", "-c", "echo other >notes" }
    local refused = tool("cli", "write_file", write)
    assert.equal(1, refused.exitCode)
    assert.matches("has changed since it was read", refused.stderr)
    assert.equal(0, tool("cli", "read_file", { filePath = "notes" }).exitCode)
    harness.ok { "stop", "-s", "cli" }
    assert.equal(0, tool("cli", "write_file", write).exitCode)
  end)

  it("loses no edit when callers edit one file at once", function()
    local calls = {}
    harness.ok { "run", "-s", "cli", "-c", "printf '<%s>' {1..12} >list" }
    for index = 1, 12 do
      calls[index] = function()
        return tool(
          "cli",
          "edit_file",
          { path = "list", edits = { { oldText = "<" .. index .. ">", newText = "." } } }
        )
      end
    end
    moonbox.all(calls)
    assert.equal(("."):rep(12), harness.ok { "run", "-s", "cli", "--", "cat", "list" })
  end)

  it("refuses wrong usage before it makes a sandbox", function()
    assert.equal(2, tool("never", "shell", {}).exitCode)
    assert.equal(2, harness.cli({ "tool", "-s", "never", "bash", "{command}" }).exitCode)
    assert.equal(2, harness.cli({ "tool", "bash", '{"command": "ls"}' }).exitCode)
    assert.matches("lacks command", tool("never", "bash", {}).stderr)
    assert.not_matches("never", harness.ok { "ls" })
  end)
end)
