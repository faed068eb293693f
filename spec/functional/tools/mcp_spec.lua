local Client = require "spec.support.mcp_client"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function bash(command, meta)
  return { name = "bash", arguments = { command = command }, _meta = meta }
end

local function sandboxCount()
  return #moonbox.json.decode(harness.ok { "ls", "--json" })
end

describe("moonbox mcp", function()
  it("agrees on a version, and lists its tools", function()
    local client <close> = Client.start()
    assert.equal(
      "2025-03-26",
      client:request("initialize", { protocolVersion = "2025-03-26" }).result.protocolVersion
    )
    assert.equal(
      "2025-11-25",
      client:request("initialize", { protocolVersion = "1999-01-01" }).result.protocolVersion
    )
    client:send { method = "notifications/initialized" }
    assert.same({}, client:request("ping").result)
    local names = {}
    for index, tool in ipairs(client:request("tools/list").result.tools) do
      names[index] = tool.name
      assert.same({ "object", "object" }, { tool.inputSchema.type, tool.outputSchema.type })
    end
    assert.equal(
      "bash read_file write_file edit_file glob grep process_start process_output process_input process_kill process_list",
      table.concat(names, " ")
    )
  end)

  it("gives a result both as data and as text, and a failure as a result", function()
    local client <close> = Client.start()
    local result = client:request("tools/call", bash "printf 'é\\0\\xff'").result
    assert.same(
      { exitCode = 0, stdout = "é\0\u{FFFD}", stderr = "", truncated = false },
      result.structuredContent
    )
    assert.same(result.structuredContent, moonbox.json.decode(result.content[1].text))
    assert.same(
      { nil, "there is no file /workspace/none" },
      { client:tool("read_file", { filePath = "none" }) }
    )
    assert.matches("lacks pattern", (select(2, client:tool "grep")))
  end)

  it("answers bad messages with errors, and goes on", function()
    local client <close> = Client.start()
    for line, code in pairs {
      ["{nonsense"] = -32700,
      ['"\xFF"'] = -32700,
      ["7"] = -32600,
      ["[]"] = -32600,
      ['{"id":1,"method":"ping"}'] = -32600,
      ['{"jsonrpc":"2.0","id":{},"method":"ping"}'] = -32600,
      ['{"jsonrpc":"2.0","id":1,"method":"resources/list"}'] = -32601,
      ['{"jsonrpc":"2.0","id":1,"method":"tools/call","params":3}'] = -32602,
      ['{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"shell"}}'] = -32602,
      [("x"):rep((64 << 20) + 1)] = -32600,
    } do
      client:send(line)
      assert.equal(code, client:receive().error.code, line:sub(1, 80))
    end
    client:send "\r"
    client:send { method = "notifications/unheard-of" }
    client:send { method = "notifications/cancelled", params = { requestId = 99 } }
    client:send '[{"jsonrpc":"2.0","id":"a","method":"ping"},{"jsonrpc":"2.0","method":"notifications/initialized"}]\r'
    assert.same({ { jsonrpc = "2.0", id = "a", result = {} } }, client:receive())
  end)

  it("runs calls side by side", function()
    local client <close> = Client.start()
    client:tool("bash", { command = "mkfifo meeting" })
    local reader = client:ask("tools/call", bash "cat meeting")
    assert.same({}, client:request("ping").result)
    local writer = client:ask("tools/call", bash "echo met >meeting")
    local answers = {}
    for _ = 1, 2 do
      local answer = client:receive()
      answers[answer.id] = answer.result.structuredContent.stdout
    end
    assert.same({ [reader] = "met\n", [writer] = "" }, answers)
  end)

  it("kills a cancelled call, and does not answer it", function()
    local client <close> = Client.start()
    local function sleepers()
      return client:tool("bash", { command = "pgrep -cx sleep" }).stdout
    end
    local id = client:ask("tools/call", bash "trap '' TERM; sleep 600 & sleep 600")
    harness.eventually(function()
      return sleepers() == "2\n"
    end)
    client:send { method = "notifications/cancelled", params = { requestId = id } }
    harness.eventually(function()
      return sleepers() == "0\n"
    end)
    assert.equal(0, client:finish())
    assert.is_nil(client:receive())
  end)

  it("reports rising progress to a call that asks, until its answer", function()
    local client <close> = Client.start()
    local id = client:ask(
      "tools/call",
      bash("echo building; until [ -e go ]; do sleep 0.02; done", { progressToken = "t" })
    )
    local first = harness.eventually(function()
      local params = client:receive().params
      return params.message and params
    end)
    local second = client:receive()
    assert.same(
      { "notifications/progress", "t", "building" },
      { second.method, first.progressToken, first.message }
    )
    assert.is_true(second.params.progress > first.progress)
    local unanswered = { [id] = true, [client:ask("tools/call", bash "touch go")] = true }
    harness.eventually(function()
      unanswered[client:receive().id or "progress"] = nil
      return not next(unanswered)
    end)
    assert.equal(client:ask("tools/call", bash "sleep 0.7"), client:receive().id)
  end)

  it("runs processes in the background", function()
    local client <close> = Client.start()
    local id =
      client:tool("process_start", { command = "echo ready; cat; echo bye >&2; exit 4", stdin = true }).id
    local first = harness.eventually(function()
      local output = client:tool("process_output", { id = id })
      return output.stdout ~= "" and output
    end)
    assert.same({ id = id, running = true, stdout = "ready\n", stderr = "", truncated = false }, first)
    client:tool("process_input", { id = id, text = "typed\n", close = true })
    assert.same(
      { id = id, running = false, exitCode = 4, stdout = "typed\n", stderr = "bye\n", truncated = false },
      client:tool("process_output", { id = id, wait = 30 })
    )
    local server = client:tool("process_start", { command = "sleep 600" }).id
    assert.same(
      { id = server, running = true, command = "sleep 600" },
      client:tool("process_list").processes[2]
    )
    assert.same(
      { id = server, running = false, exitCode = 143 },
      client:tool("process_kill", { id = server })
    )
    assert.matches("no process", (select(2, client:tool("process_output", { id = "999" }))))
  end)

  it("keeps a character whole that a process has printed half of", function()
    local client <close> = Client.start()
    local command = [[printf 'a\xe2\x82'; read; printf '\xac\xe2']]
    local id = client:tool("process_start", { command = command, stdin = true }).id
    local first = harness.eventually(function()
      local printed = client:tool("process_output", { id = id }).stdout
      return printed ~= "" and printed
    end)
    client:tool("process_input", { id = id, close = true })
    assert.same(
      { "a", "€\u{FFFD}" },
      { first, client:tool("process_output", { id = id, wait = 30 }).stdout }
    )
  end)

  it("keeps two clients of a session from overwriting each other", function()
    local one <close> = Client.start("-s", "pair")
    local two <close> = Client.start("-s", "pair")
    assert(one:tool("write_file", { filePath = "plan", content = "one" }))
    assert(two:tool("read_file", { filePath = "plan" }))
    assert(two:tool("write_file", { filePath = "plan", content = "two" }))
    assert.matches(
      "has changed",
      (select(2, one:tool("write_file", { filePath = "plan", content = "lost" })))
    )
    assert.equal("two", harness.ok { "run", "-s", "pair", "--", "cat", "plan" })
  end)

  it("answers what was asked before its input ended, and takes its sandbox with it", function()
    local before = sandboxCount()
    local client <close> = Client.start()
    client:ask("tools/call", bash "sleep 0.1; echo late")
    assert.same({ 0, "" }, { client:finish() })
    assert.equal("late\n", client:receive().result.structuredContent.stdout)
    assert.equal(before, sandboxCount())
  end)

  it("kills a session's running call when it is told to end", function()
    local client <close> = Client.start("-s", "told")
    client:ask("tools/call", bash "sleep 600")
    local function sleepers()
      return harness.cli({ "run", "-s", "told", "--", "pgrep", "-cx", "sleep" }).stdout
    end
    harness.eventually(function()
      return sleepers() == "1\n"
    end)
    client.process:kill "TERM"
    assert.equal(143, client:finish())
    assert.equal("0\n", sleepers())
  end)

  it("keeps what a definition prints out of the protocol, and fails with a broken one", function()
    local chatty = harness.definition '{ onSession = function() print("one", 2); io.write "three" end }'
    local client <close> = Client.start("-f", chatty)
    assert.equal("ok\n", client:tool("bash", { command = "echo ok" }).stdout)
    assert.same({ 0, "one\t2\nthree" }, { client:finish() })
    local broken = harness.cli { "mcp", "-f", harness.definition "{ bakend = 1 }" }
    assert.same({ 1, "" }, { broken.exitCode, broken.stdout })
    assert.matches("bakend", broken.stderr)
  end)
end)
