-- Runs every code block of the manual. docs/development.md gives the rules.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local internet = require "spec.support.manual.internet"
local manual = require "spec.support.manual.blocks"
local moonbox = require "moonbox"

local world

local function refuseSudo(block)
  assert(not block.text:find "sudo ", "it would change this machine, so it must say what it needs")
end

local function succeed(argv, options)
  local result = world:run(argv, options)
  assert.equal(0, result.exitCode, result.stdout .. result.stderr)
  return result.stdout
end

-- A block that starts with `key =` is part of a definition, and its key tells which part.
local function completed(block)
  local key = block.text:gsub("^%-%-[^\n]*\n", ""):match "^(%w+) = "
  if not key then
    return block.text
  end
  local provider = block.page:match "docker" or block.page:match "kubernetes" or "native"
  local inOptions = "backend = moonbox.backend('" .. provider .. "', {\n%s})"
  local place = ({ backend = "%s", onRequest = inOptions:format "networkPolicy = {\n%s}" })[key] or inOptions
  return ('local moonbox = require "moonbox"\nreturn moonbox.defineSandbox { %s }'):format(
    place:format(block.text)
  )
end

-- Parses each call of moonbox as the program would, and finds each file of the checkout that is named.
local function validateCommands(text)
  assert.equal(0, moonbox.process.run({ argv = { "bash", "-n" }, stdin = text }).exitCode)
  for line in text:gsub("\\\n", ""):gmatch "[^\n]+" do
    local call = line:gsub("^[%u_]+=%S* ", ""):match "^moonbox (.*)" or line:match "^scripts/run (.*)"
    if call then
      local argv = {}
      for word in succeed({ "bash", "-c", "printf '%s\\0' " .. call }):gmatch "(%Z*)%z" do
        argv[#argv + 1] = word
      end
      require("moonbox.cli.arguments").parse(argv, require("moonbox.cli.verbs." .. argv[1]))
    end
    for path, top in (" " .. line):gmatch " ((%l+)/[%w_./-]+)" do
      local isOurs = top == "scripts" or top == "examples" or top == "spec"
      assert.is_truthy(not isOurs or moonbox.fs.stat(harness.root .. "/" .. path), path)
    end
  end
end

local languages = {}

function languages.sh(block)
  if block.needs then
    return validateCommands(block.text)
  end
  refuseSudo(block)
  succeed({ "bash", "-euo", "pipefail", "-c", block.text }, internet.project(world))
end

-- The last command may be a server, so it is ended once all has been printed.
function languages.console(block)
  refuseSudo(block)
  local commands, output = {}, ""
  for line in block.text:gmatch "[^\n]*\n" do
    commands[#commands + 1] = line:match "^%$ (.*)"
    output = output .. (line:find "^%$ " and "" or line)
  end
  local wanted = "^" .. output:gsub("%p", "%%%0"):gsub("%%%.%%%.%%%.", "[^\n]*") .. "$"
  commands[#commands] = commands[#commands]:gsub("^moonbox ", "exec %0")
  local shell =
    world:spawn({ "bash", "-c", "exec 2>&1\n" .. table.concat(commands) }, internet.project(world))
  local _ <close> = require("moonbox.tasks").defer(function()
    shell:kill "TERM"
    shell:wait()
  end)
  local printed = ""
  require("moonbox.tasks").within(60000, "waiting for " .. output, function()
    while not printed:find(wanted) do
      printed = printed .. assert(shell:read(), "it printed:\n" .. printed)
    end
  end)
end

function languages.lua(block)
  local options, source = internet.project(world), completed(block)
  local file = options.cwd .. "/block.lua"
  moonbox.fs.writeFile(file, source)
  if not source:find "\nreturn moonbox.defineSandbox" then
    assert.is_nil(block.needs, "only a definition can be checked without running it")
    local promised = source:gsub("[^\n]*\n", function(line)
      return line:match "%-%-> (.*)" or ""
    end)
    local printed = succeed({ "moonbox", "script", file }, options)
    assert.equal(promised, (printed:gsub("\n+", "\n")))
  elseif block.needs then
    options.env.MOONBOX_KUBERNETES_IMAGE = "registry.example/moonbox"
    succeed({ "moonbox", "check", "-f", file }, options)
  else
    assert.equal("hi\n", succeed({ "moonbox", "run", "-f", file, "-c", "echo hi" }, options))
  end
end

function languages.json(block)
  for _, server in pairs(moonbox.json.decode(block.text).mcpServers or {}) do
    local options = internet.project(world)
    options.stdin = '{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n'
    checks.contains(succeed({ server.command, table.unpack(server.args) }, options), '"read_file"')
  end
end

function languages.js(block)
  assert.is_string(block.needs, "packages from npm are for the specs in spec/clients")
  succeed({ "node", "--check", harness.folder { ["block.mjs"] = block.text } .. "/block.mjs" })
end

describe("the code block at", function()
  lazy_setup(function()
    world = internet.start()
  end)
  lazy_teardown(function()
    world:stop()
  end)

  for _, page in ipairs(manual.pages()) do
    for _, block in ipairs(manual.blocks(page)) do
      if block.language ~= "text" then
        it(("%s:%d works"):format(page, block.line), function()
          assert(
            languages[block.language],
            "fence it as sh, console, lua, json, js, or text if it is no code"
          )(block)
        end)
      end
    end
  end

  it("a made-up place fails where it is wrong", function()
    for _, wrong in ipairs {
      { "sh", "moonbox run -- false\ntrue\n" },
      { "sh", "moonbox run --imgae alpine -- true\n", needs = "an engine" },
      { "sh", "scripts/absent\n", needs = "a checkout" },
      { "console", "$ echo 1\n2\n" },
      { "lua", "print(1) --> 2\n" },
      { "lua", "memroy = 512\n", needs = "an engine" },
    } do
      harness.failure(languages[wrong[1]], { page = "", text = wrong[2], needs = wrong.needs })
    end
  end)
end)
