local conformance = require "spec.support.conformance"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local BARE = conformance.plugins .. "/bare.lua"
local factory = dofile(BARE)

-- A plugin whose commands see WHO.
local function plugin(name, who)
  return ([[
    local make = dofile(%q)(false)
    require("moonbox").registerProvider(%q, function(ctx)
      ctx.options.envs.WHO = %q
      return make(ctx)
    end)]]):format(BARE, name, who)
end

local function whoAnswers(name, env, cwd)
  env.MOONBOX_ALLOW_UNENFORCED_EGRESS = "1"
  return harness.cli({ "run", "--provider", name, "-c", "echo $WHO" }, { env = env, cwd = cwd })
end

describe("plugin folders", function()
  it("are MOONBOX_PLUGIN_PATH in order, and then the user's configuration", function()
    local first = harness.folder { ["a.lua"] = plugin("mine", "first") }
    local second =
      harness.folder { ["b.lua"] = "\xEF\xBB\xBF" .. plugin("Mine", "second"):gsub("\n", "\r\n") }
    local config = harness.folder { ["moonbox/providers/c.lua"] = plugin("mine", "config") }
    local home = harness.folder { [".config/moonbox/providers/c.lua"] = plugin("mine", "home") }
    assert.equal("first\n", whoAnswers("mine", { MOONBOX_PLUGIN_PATH = first .. ":" .. second }).stdout)
    assert.equal(
      "second\n",
      whoAnswers("MINE", { MOONBOX_PLUGIN_PATH = "/none:" .. second, XDG_CONFIG_HOME = config }).stdout
    )
    assert.equal("config\n", whoAnswers("mine", { XDG_CONFIG_HOME = config }).stdout)
    assert.equal("home\n", whoAnswers("mine", { HOME = home }).stdout)
  end)

  it("never include the working directory", function()
    local here = harness.folder {
      ["mine.lua"] = plugin("mine", "here"),
      ["providers/mine.lua"] = plugin("mine", "here"),
    }
    local result = whoAnswers("mine", { MOONBOX_PLUGIN_PATH = "::", XDG_CONFIG_HOME = "." }, here)
    assert.equal(125, result.exitCode)
    assert.matches('there is no provider "mine"', result.stderr)
    assert.equal("here\n", whoAnswers("mine", { MOONBOX_PLUGIN_PATH = here }, here).stdout)
  end)

  it("cannot replace a bundled provider", function()
    local folder = harness.folder { ["a.lua"] = plugin("local", "impostor") .. plugin("mine", "own") }
    assert.equal("\n", whoAnswers("local", { MOONBOX_PLUGIN_PATH = folder }).stdout)
    assert.equal("own\n", whoAnswers("mine", { MOONBOX_PLUGIN_PATH = folder }).stdout)
  end)

  it("tell a plugin that fails to load from one that is not there, and the others still work", function()
    local env = {
      MOONBOX_PLUGIN_PATH = harness.folder { ["bad.lua"] = "\nlocal = 1", ["good.lua"] = plugin("good", "ok") },
    }
    local failed = whoAnswers("bad", env).stderr
    assert.matches("^moonbox: the plugin %S+/bad.lua failed to load: %S+/bad.lua:2: ", failed)
    local absent = whoAnswers("other", env).stderr
    assert.matches('^moonbox: there is no provider "other"', absent)
    assert.matches("bad.lua failed to load", absent)
    assert.equal("ok\n", whoAnswers("good", env).stdout)
  end)

  it("show in the list of providers, with their capabilities", function()
    local listed = {}
    for _, provider in
      ipairs(moonbox.json.decode(harness.ok({ "providers", "--json" }, conformance.isolated())))
    do
      listed[provider.name] = provider.capabilities
    end
    assert.same({ edgeEgressEnforcement = false, streamingExec = true }, listed.spawning)
  end)
end)

-- A definition on a sound plugin, once `change` has had the provider and each instance.
local function define(options, changeProvider, changeInstance)
  local name = harness.unique "plugin"
  moonbox.registerProvider(name, function(ctx)
    local provider = factory(false)(ctx)
    local get = provider.get
    function provider.get(id, spec)
      local instance = get(id)
      return changeInstance and changeInstance(instance, spec) or instance
    end
    return changeProvider and changeProvider(provider, ctx) or provider
  end)
  return moonbox.defineSandbox { backend = moonbox.backend(name, options or { networkPolicy = "allow-all" }) }
end

local function setting(key, value)
  return function(table)
    table[key] = value
  end
end

local function returning(...)
  local values = table.pack(...)
  return function()
    return table.unpack(values, 1, values.n)
  end
end

local function use(definition)
  local sandbox <close> = definition:createScoped()
  sandbox:writeFile("file", "text")
  return sandbox:run("echo hi").stdout .. sandbox:readFile "file"
end

local function assertFails(code, pattern, body, ...)
  local failure = harness.failure(body, ...)
  assert.matches(pattern, failure.message)
  assert.equal(code, failure.code)
end

describe("a plugin's mistake is named:", function()
  it("none, in a sound one", function()
    assert.equal("hi\ntext", use(define()))
  end)

  for pattern, change in pairs {
    ["needs a function named get"] = setting("get", nil),
    ["needs a function named destroy"] = setting("destroy", true),
    ["needs a table named capabilities"] = setting("capabilities", nil),
    ["true or false, not 1 = snapshots"] = setting("capabilities", { "snapshots" }),
    ["returned no table"] = returning "provider",
  } do
    it(pattern, function()
      assertFails("provider_misconfigured", pattern, define, nil, change)
    end)
  end

  for pattern, change in pairs {
    ["lacks readFile"] = setting("readFile", nil),
    ["must be a table, not a string"] = returning "instance",
    ["absolute path as its workingDirectory"] = setting("workingDirectory", "work"),
    ["must return a table with exitCode, not a string"] = setting("exec", returning "hi"),
    ["returned no exitCode"] = setting("exec", returning { code = 0 }),
    ["exitCode as a whole number, not the string 0"] = setting("exec", returning { exitCode = "0" }),
    ["stdout as a string, not a table"] = setting("exec", returning { exitCode = 0, stdout = {} }),
    ["must run its command in a POSIX shell"] = setting("exec", returning { exitCode = 0, stdout = "" }),
    ['a string and then "stdout"'] = setting("exec", function(_, options)
      options.onOutput("stdout", "chunk")
    end),
    ["must return a string or nil, not a table"] = setting("readFile", returning { content = "text" }),
    ["returned nil for /%S+, which exec finds"] = setting("readFile", returning(nil)),
    ["must return a stream with read, write and close"] = setting("connect", returning {}),
  } do
    it(pattern, function()
      assertFails("provider_misconfigured", pattern, use, define(nil, nil, change))
    end)
  end

  it("an error, whether it is raised or returned", function()
    assertFails(
      "io_failed",
      "^readFile of the provider %S+ failed: quota",
      use,
      define(nil, nil, setting("readFile", returning(nil, "quota")))
    )
    local function expired()
      moonbox.errors.raise("authentication", "the key has expired")
    end
    assertFails("authentication", "the key has expired", use, define(nil, nil, setting("exec", expired)))
  end)

  it("a guest that does not start, in its own words", function()
    local function connect()
      return moonbox.process.spawn { command = "echo no such container >&2; exit 1" }
    end
    assertFails(
      "unavailable",
      "no guest answers.*: no such container$",
      use,
      define(nil, nil, setting("connect", connect))
    )
  end)
end)

describe("a plugin's options", function()
  it("reach it, and are checked like the others", function()
    local seen
    define({ tools = "/bin" }, function(_, ctx)
      seen = { ctx.options.tools, ctx.options.timeoutMs, ctx.env.SPEC_ROOT }
    end)
    assert.same({ "/bin", 900000, harness.root }, seen)
    assertFails("invalid_options", "tools.*must be a string", define, { tools = 5 })
    assertFails("invalid_options", 'did you mean "?tools', define, { tols = "/bin" })
  end)

  it("include a common one only with its capability, or as a key of its own", function()
    assertFails("capability_unsupported", "regions", define, { region = "north" })
    assert.equal(
      "north",
      define({ region = "north" }, setting("options", { region = "string" })).options.region
    )
  end)
end)

describe("capabilities", function()
  it("follow from an instance's functions, unless the provider denies them", function()
    local sandbox <close> = define(nil, nil, setting("raw", returning "handle")):createScoped()
    assert.equal("handle", sandbox:raw())
    local denial = setting("capabilities", { rawProviderHandle = false })
    local denied <close> = define(nil, denial, setting("raw", returning "handle")):createScoped()
    assertFails("capability_unsupported", "rawProviderHandle", denied.raw, denied)
  end)

  it("that are lacking are refused by name, as is a request that only a guest knows", function()
    local sandbox <close> = define():createScoped()
    assertFails("capability_unsupported", "snapshots", sandbox.snapshot, sandbox)
    assertFails(
      "capability_unsupported",
      "search needs connect",
      require("moonbox.transport").call,
      sandbox,
      "search"
    )
  end)
end)

describe("a policy that a plugin cannot enforce", function()
  it("is refused before anything is made, unless the user consents", function()
    local made = 0
    local function count()
      made = made + 1
    end
    for _, options in ipairs {
      {},
      { networkPolicy = "deny-all" },
      { networkPolicy = { allow = { "a.test" } } },
    } do
      assertFails("provider_misconfigured", "edgeEgressEnforcement", use, define(options, nil, count))
    end
    assert.equal(0, made)
    assert.equal("hi\ntext", use(define({ allowUnenforcedEgress = true }, nil, count)))
    assert.equal(1, made)
  end)

  it("is refused in spite of consent where it changes headers", function()
    local policy = { allow = { ["a.test"] = { { transform = { { headers = { ["x-a"] = "b" } } } } } } }
    assertFails(
      "capability_unsupported",
      "edgeEgressEnforcement",
      use,
      define { networkPolicy = policy, allowUnenforcedEgress = true }
    )
  end)

  it("is refused on a live sandbox that was made open, with or without a definition file", function()
    for _, definition in ipairs {
      define(),
      require("moonbox.definition").bare("bare", { networkPolicy = "allow-all" }),
    } do
      local sandbox <close> = definition:createScoped()
      assertFails(
        "provider_misconfigured",
        "edgeEgressEnforcement",
        sandbox.setNetworkPolicy,
        sandbox,
        "deny-all"
      )
      sandbox:setNetworkPolicy "allow-all"
    end
  end)

  it("reaches a plugin that can enforce it, at the start and live", function()
    local seen = {}
    local definition = define(
      {},
      setting("capabilities", { edgeEgressEnforcement = true }),
      function(instance, spec)
        seen[1] = spec.networkPolicy
        function instance.setNetworkPolicy(policy)
          seen[2] = policy
        end
      end
    )
    local sandbox <close> = definition:createScoped()
    sandbox:setNetworkPolicy { allow = { "a.test" } }
    assert.same({ "deny-all", { allow = { "a.test" } } }, seen)
  end)
end)
