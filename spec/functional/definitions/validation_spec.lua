local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function check(source)
  local file = harness.folder { ["sandbox.lua"] = source } .. "/sandbox.lua"
  return harness.cli { "check", "-f", file }, file
end

-- The option stands on line 6.
local WITH_OPTION = [[
local moonbox = require "moonbox"
-- timeoutMs = 1, idleTimeout = 2
return moonbox.defineSandbox {
  backend = moonbox.backend("native", {
    labels = { team = "a" },
    %s,
  }),
}
]]

describe("a mistake in a definition", function()
  for _, case in ipairs {
    { "idleTimeout = 1", "idleTimeoutMs = 1", 'unknown key "idleTimeout"', 'did you mean "idleTimeoutMs"?' },
    { "Envs = {}", "envs = {}", 'did you mean "envs"?' },
    { '["timeoutms"] = 1', '["timeoutMs"] = 1', 'did you mean "timeoutMs"?' },
    { "networkPolicy = { alow = {} }", "networkPolicy = { allow = {} }", 'did you mean "allow"?' },
    { 'networkPolicy = "deny"', 'networkPolicy = "deny-all"', "networkPolicy must be" },
    { 'timeoutMs = "5s"', "timeoutMs = 5e3", "timeoutMs must be a whole number", '"5s"' },
    { "timeoutMs = 0", "timeoutMs = 1", "at least 1, not 0" },
    { "envs = { PORT = 80 }", 'envs = { PORT = "80" }', "envs.PORT must be a string" },
    { 'envs = { "A=b" }', 'envs = { A = "b" }', "names and values" },
    { 'envs = { A = "a\\0b" }', 'envs = { A = "" }', "envs", "NUL" },
    { 'ttl = "24"', "ttl = nil", "ttl must be a duration" },
    { "ports = { 70000 }", "ports = {}", "ports[1]", "65535" },
    { 'mounts = { { source = "." } }', "mounts = {}", "lacks mountPoint" },
    { 'mounts = { source = "." }', "mounts = {}", "must be a list", "{ { ... } }" },
    { 'workspace = "."', "workspace = nil", 'unknown key "workspace"', "a field of the definition" },
    { 'namePrefix = "Has Spaces"', 'namePrefix = "ok"', "lower-case" },
    { 'directory = "x"', "directory = nil", 'unknown key "directory"' },
    { 'region = "eu"', "region = nil", "capability regions", "native" },
  } do
    it("is placed and explained: " .. case[1], function()
      local result, file = check(WITH_OPTION:format(case[1]))
      checks.refused(result, 1, file .. ":6:", table.unpack(case, 3))
      assert.equal(0, check(WITH_OPTION:format(case[2])).exitCode)
    end)
  end

  local START = 'local moonbox = require "moonbox"\n'
  for name, case in pairs {
    ["an unknown field"] = { "return moonbox.defineSandbox {\n\n onsession = print }", ":4:", '"onSession"' },
    ["a hook that is no function"] = {
      "return moonbox.defineSandbox {\n onSession = 'ls' }",
      ":3:",
      "a function",
    },
    ["a table built earlier"] = {
      "local options = {\n tiemoutMs = 1 }\nreturn moonbox.defineSandbox { backend = moonbox.backend('native', options) }",
      ":3:",
      '"timeoutMs"',
    },
    ["an unknown provider"] = { "return moonbox.defineSandbox { backend = 'natve' }", ":2:", '"native"' },
    ["a syntax error"] = { "return moonbox.defineSandbox {\n a = = }", ":3:", "unexpected symbol" },
    ["a Lua error"] = { "\nerror 'broken'", ":3:", "broken" },
    ["a missing return"] = { "moonbox.defineSandbox {}", " does not return a definition", "return moonbox" },
  } do
    it("is placed and explained: " .. name, function()
      local result, file = check(START .. case[1])
      checks.refused(result, 1, file .. case[2], case[3])
    end)
  end

  it("is placed by the file's whole path, however long", function()
    local folder = harness.folder() .. "/" .. ("long"):rep(30)
    moonbox.fs.writeFile(folder .. "/sandbox.lua", "\nerror 'broken'")
    checks.refused(
      harness.cli { "check", "-f", folder .. "/sandbox.lua" },
      1,
      folder .. "/sandbox.lua:2:",
      "broken"
    )
  end)

  it("never shows a long string, which may be a secret", function()
    local result = check(WITH_OPTION:format 'timeoutMs = "sk-0123456789012345678901234567890"')
    checks.refused(result, 1, "timeoutMs")
    checks.lacks(result.stderr, "sk-0123")
  end)
end)

describe("a definition as editors save it", function()
  for name, save in pairs {
    ["with a BOM"] = function(text)
      return "\xEF\xBB\xBF" .. text
    end,
    ["with CRLF"] = function(text)
      return (text:gsub("\n", "\r\n"))
    end,
    ["with CR"] = function(text)
      return (text:gsub("\n", "\r"))
    end,
    ["with a BOM and a shebang"] = function(text)
      return "\xEF\xBB\xBF#!/usr/bin/env moonbox\n" .. text:gsub("\n", " ", 1)
    end,
    ["with a Latin-1 comment and no last newline"] = function(text)
      return text .. "-- caf\xE9"
    end,
  } do
    it(name .. " works, and keeps its line numbers", function()
      local result, file = check(save(WITH_OPTION:format 'envs = { A = "é" }'))
      assert.equal(0, result.exitCode, result.stderr)
      assert.equal("é\n", harness.ok { "run", "-f", file, "-c", "echo $A" })
      checks.refused(check(save(WITH_OPTION:format "evns = {}")), 1, "sandbox.lua:6:")
    end)
  end

  it("in UTF-16 is refused by name", function()
    local text = WITH_OPTION:format "envs = {}"
    for _, saved in ipairs {
      "\xFF\xFE" .. text:gsub(".", "%0\0"),
      "\xFE\xFF" .. text:gsub(".", "\0%0"),
      (text:gsub(".", "%0\0")),
    } do
      checks.refused(check(saved), 1, "UTF-16", "UTF-8")
    end
  end)
end)

describe("a mistake in a call", function()
  it("names the script's line", function()
    local result =
      checks.script 'local sandbox <close> = moonbox.defineSandbox({}):createScoped()\nsandbox:run { comand = "ls" }'
    checks.refused(result, 1, "script.lua:3:", 'did you mean "command"?')
  end)
end)

describe("check", function()
  local function checked(fields)
    return harness.cli { "check", "-f", harness.definition(fields) }
  end

  it("says where a backend's option belongs", function()
    assert.matches('sandbox.lua:3: unknown key "memory".*moonbox.backend', checked("{\nmemory = 64 }").stderr)
  end)

  it("finds a missing workspace", function()
    assert.matches("is missing", checked('{ workspace = "nowhere" }').stderr)
    assert.equal(0, checked('{ workspace = "." }').exitCode)
  end)
end)

describe("a method of a sandbox", function()
  it("says so when it is called with a dot", function()
    local sandbox <close> = require("moonbox").defineSandbox():createScoped()
    assert.matches("sandbox:run, with a colon", harness.failure(sandbox.run, { command = "true" }).message)
    assert.matches("sandbox:readFile", harness.failure(sandbox.readFile, "f").message)
    assert.equal(0, sandbox:run({ command = "true" }).exitCode)
  end)
end)
