local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function rewrite(file, fields)
  moonbox.fs.writeFile(file, 'local moonbox = require "moonbox"\nreturn moonbox.defineSandbox ' .. fields)
end

local CONSENT = { env = { MOONBOX_ALLOW_UNENFORCED_EGRESS = "1" } }

describe("a session's identity", function()
  it("outlasts edits of comments, hooks, variables, limits and the network policy", function()
    local session = checks.session(harness.definition "{}")
    session:sh "echo kept > f"
    rewrite(
      session.file,
      [[{ -- edited
        backend = moonbox.backend("native", { envs = { KEY = "rotated" }, timeoutMs = 5000, networkPolicy = {} }),
        onSession = function() error "must not run" end }]]
    )
    local result = session:cli("run", "-c", "cat f; echo $KEY")
    assert.same({ "kept\nrotated\n", "" }, { result.stdout, result.stderr })
  end)

  for change, fields in pairs {
    image = '{ backend = moonbox.backend("native", { image = "host" }) }',
    provider = '{ backend = moonbox.backend("local", { allowUnenforcedEgress = true }) }',
  } do
    it("changes with the " .. change .. ", says so once, and leaves the old files in reach", function()
      local session = checks.session(harness.definition "{}")
      session:sh "echo old > f"
      local old = session:json("inspect").id
      rewrite(session.file, fields)
      local result = session:cli("run", "--", "ls")
      assert.equal("", result.stdout)
      checks.contains(result.stderr, "gets a new sandbox", "--id " .. old)
      assert.equal("", session:cli("run", "--", "ls").stderr)
      checks.contains(harness.ok { "ls", "-f", session.file }, old)
      assert.equal("old\n", harness.ok { "run", "-f", session.file, "--id", old, "--", "cat", "f" })
      rewrite(session.file, "{}")
      assert.equal("old\n", session:sh "cat f")
    end)
  end

  it("tells apart names that differ only in case or punctuation", function()
    local definition, seen = moonbox.load(harness.definition "{}"), {}
    for _, name in ipairs { "a.b", "a-b", "A.B", ("x"):rep(127) .. "1", ("x"):rep(127) .. "2" } do
      local id = definition:session(name).id
      assert.is_nil(seen[id])
      seen[id] = true
    end
    assert.equal("invalid_options", harness.failure(definition.session, definition, ("x"):rep(129)).code)
  end)
end)

describe("the scope of session names", function()
  local function shares(first, second)
    local name = harness.unique "scope"
    checks.session(first, name):sh "touch f"
    return checks.session(second, name):sh "ls" == "f\n"
  end

  it("is the file's real path", function()
    local file, link = harness.definition "{}", harness.folder() .. "/link.lua"
    checks.shell(("ln -s %s %s"):format(file, link))
    assert.is_true(shares(file, link))
    assert.is_false(shares(file, harness.definition "{}"))
  end)

  it("is the definition's name, where it has one", function()
    assert.is_true(shares(harness.definition '{ name = "a" }', harness.definition '{ name = "a" }'))
    assert.is_false(shares(harness.definition '{ name = "a" }', harness.definition '{ name = "b" }'))
  end)

  it("is the user, with no file", function()
    harness.ok({ "run", "-s", "anywhere", "-c", "touch f" }, { cwd = harness.folder() })
    assert.equal("f\n", harness.ok({ "run", "-s", "anywhere", "--", "ls" }, { cwd = harness.folder() }))
  end)
end)

describe("flags given when a session is created", function()
  it("are stored with it, and go with it", function()
    local session = checks.session(harness.definition "{}")
    harness.ok(session:arguments("run", "--provider", "local", "-c", "touch f"), CONSENT)
    assert.equal("f\n", harness.ok(session:arguments("run", "--", "ls"), CONSENT))
    assert.equal("local", session:json("inspect").provider)
    session:ok "rm"
    assert.equal("/workspace\n", session:sh "pwd")
  end)

  it("are not stored by a creation that failed", function()
    local session =
      checks.session(harness.definition '{ onSession = function() assert(not os.getenv "FAIL") end }')
    local failing = { env = { FAIL = "1", MOONBOX_ALLOW_UNENFORCED_EGRESS = "1" } }
    assert.equal(
      125,
      harness.cli(session:arguments("run", "--provider", "local", "-c", "true"), failing).exitCode
    )
    assert.equal("/workspace\n", harness.ok(session:arguments("run", "--", "pwd"), CONSENT))
  end)

  it("go with a session whose record is damaged", function()
    local session = checks.session(harness.definition "{}")
    harness.ok(session:arguments("run", "--provider", "local", "-c", "true"), CONSENT)
    moonbox.fs.writeFile(session:json("inspect").directory .. "/sandbox.json", "")
    session:ok "rm"
    assert.equal("/workspace\n", harness.ok(session:arguments("run", "--", "pwd"), CONSENT))
  end)
end)

describe("captured state", function()
  local file = harness.definition "{}"
  local definition = moonbox.load(file)

  it("leads another process, through JSON, to the same sandbox", function()
    for _, sandbox in ipairs { definition:create(), definition:session "captured" } do
      sandbox:writeFile("f", sandbox.id)
      sandbox:stop()
      local source = "io.write(moonbox.load(%q):resume(moonbox.json.decode(%q)):readFile 'f')"
      assert.equal(
        sandbox.id,
        checks.script(source:format(file, moonbox.json.encode(sandbox:captureState()))).stdout
      )
    end
  end)

  it("never creates a sandbox", function()
    local sandbox = definition:create { id = "chosen" }
    local state = sandbox:captureState()
    assert.equal("already_exists", harness.failure(definition.create, definition, { id = "chosen" }).code)
    assert.equal("chosen", definition:resume("chosen").id)
    sandbox:destroy()
    local before = #definition:list()
    assert.equal("not_found", harness.failure(definition.resume, definition, state).code)
    assert.equal("not_found", harness.failure(sandbox.run, sandbox, "true").code)
    assert.equal(before, #definition:list())
  end)

  it("is refused by another backend, and where it is no state", function()
    local state = definition:create():captureState()
    local other = moonbox.load(harness.definition(checks.LOCAL))
    checks.contains(harness.failure(other.resume, other, state).message, "native", "local")
    for _, wrong in ipairs { 7, "../x", { backendName = "native" } } do
      assert.equal("invalid_options", harness.failure(definition.resume, definition, wrong).code)
    end
  end)
end)
