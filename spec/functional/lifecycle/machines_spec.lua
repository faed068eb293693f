local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local state = require "moonbox.state"

describe("callers on several machines", function()
  local store, file, gate

  local function machine()
    local plugins = harness.root .. "/spec/support/plugins"
    return { env = { MOONBOX_HOME = harness.folder(), MOONBOX_PLUGIN_PATH = plugins, SHARING_STORE = store } }
  end

  local function run(command)
    return { "run", "-f", file, "-s", "work", "-c", command }
  end

  local function setUps()
    return #(moonbox.fs.readFile(gate .. "/entered") or "")
  end

  local function killDuringSetUp(caller)
    local process = harness.start(run "true", caller)
    harness.eventually(function()
      return setUps() == 1
    end)
    process:kill(9)
    process:wait()
    moonbox.fs.writeFile(gate .. "/open", "")
  end

  before_each(function()
    store, gate = harness.folder(), harness.folder()
    file = harness.definition(([[{
      name = "shared",
      backend = moonbox.backend("sharing", { networkPolicy = "allow-all" }),
      onSession = function(ctx)
        ctx.use():run "printf half >>log; printf x >>%s/entered"
        while not moonbox.fs.stat "%s/open" do moonbox.sleep(5) end
        ctx.use():run "printf ,whole >>log"
      end,
    }]]):format(gate, gate))
  end)

  it("get one sandbox, whose set-up completes once", function()
    local callers = {}
    for index = 1, 5 do
      callers[index] = function()
        return harness.ok(run "cat log", machine())
      end
    end
    callers[6] = function()
      harness.eventually(function()
        return setUps() > 0
      end)
      moonbox.fs.writeFile(gate .. "/open", "")
      return "half,whole"
    end
    for _, seen in ipairs(moonbox.all(callers)) do
      assert.equal("half,whole", seen)
    end
    assert.equal(1, setUps())
  end)

  it("start afresh at once where their own machine's set-up was killed", function()
    local first = machine()
    killDuringSetUp(first)
    assert.equal("half,whole", harness.ok(run "cat log", first))
  end)

  it("take over from a machine that has died, whose debris then harms nothing", function()
    local first = machine()
    killDuringSetUp(first)
    local path = moonbox.process.run({ command = "printf %s " .. store .. "/*.json" }).stdout
    local stored = state.read(path)
    stored.record.settingUp.at = 0
    state.write(path, stored)
    assert.equal("half,whole", harness.ok(run "cat log; printf ,used >>log", machine()))
    harness.ok({ "gc", "-f", file }, first)
    assert.equal("half,whole,used", harness.ok(run "cat log", first))
  end)

  it("see what another has removed and made anew", function()
    local first, second = machine(), machine()
    moonbox.fs.writeFile(gate .. "/open", "")
    harness.ok(run "echo old >file", first)
    harness.ok({ "rm", "-f", file, "-s", "work" }, second)
    assert.matches("has no sandbox", harness.cli({ "ps", "-f", file, "-s", "work" }, first).stderr)
    harness.ok(run "echo new >file", second)
    assert.equal("new\n", harness.ok(run "cat file", first))
  end)
end)
