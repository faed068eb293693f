local harness = require "spec.support.harness"
local images = require "spec.support.images"
local moonbox = require "moonbox"

local host = images.host
local EXECUTABLE = { mode = tonumber("755", 8) }

local function initialized(files, env)
  local options = { cwd = harness.folder(files), env = env }
  host("git init -q", { cwd = options.cwd })
  return options
end

local function test(options, ...)
  harness.ok({ "init" }, options)
  return harness.ok({ "run", "--", ... }, options)
end

local function withPath(folder, env)
  env = env or {}
  env.PATH = folder .. ":" .. os.getenv "PATH"
  return env
end

local C_PROJECT = {
  ["main.c"] = '#include <stdio.h>\nint main(void) { puts("passed"); }\n',
  Makefile = "test:\n\t@cc -o main main.c && ./main\n",
}

describe("moonbox init", function()
  it("serves a C project, as does --workspace, and leaves only sandbox.lua", function()
    local options = initialized(C_PROJECT)
    assert.equal("passed\n", harness.ok({ "run", "--workspace", ".", "--", "make", "test" }, options))
    assert.equal("passed\n", test(options, "make", "test"))
    assert.equal("Makefile\nmain.c\nsandbox.lua\n", host("git ls-files -o", { cwd = options.cwd }))
  end)

  it("serves a Python project with an ignored environment and sources in src", function()
    local options = initialized {
      [".gitignore"] = ".venv\n",
      ["src/thing.py"] = "import dependency\n",
      ["tests/test_thing.py"] = "import thing, unittest\nclass T(unittest.TestCase):\n  def test(self): print('passed')\n",
    }
    host(
      "python3 -m venv --without-pip .venv; cd .venv/lib/*/site-packages; touch dependency.py",
      { cwd = options.cwd }
    )
    assert.equal("passed\n", test(options, "python", "-m", "unittest", "discover", "tests"))
    harness.ok({ "run", "--", ".venv/bin/python", "-c", "import dependency" }, options)
  end)

  it("serves a Node project with a Node outside the system folders, and leaves its login out", function()
    local prefix = harness.folder { ["etc/npmrc"] = "_authToken=secret", ["lib/f"] = "" }
    host(("mkdir %s/bin; cp $(command -v node) %s/bin"):format(prefix, prefix))
    local options = initialized({
      [".gitignore"] = "node_modules\n",
      ["package.json"] = "{}",
      ["node_modules/dependency/index.js"] = "require('fs').writeFileSync(__dirname + '/cache', '')",
      ["test.js"] = "require('dependency'); console.log(process.execPath)",
    }, withPath(prefix .. "/bin"))
    assert.equal(prefix .. "/bin/node\n", test(options, "node", "test.js"))
    assert.equal("bin\nlib\n", harness.ok({ "run", "--", "ls", prefix }, options))
    assert.is_nil(moonbox.fs.stat(options.cwd .. "/node_modules/dependency/cache"))
    harness.ok({ "run", "-s", "review", "-c", "echo x > new" }, options)
    assert.equal("A /workspace/new\n", harness.ok({ "diff", "-s", "review" }, options))
    assert.matches("^diff %-%-git a/new", harness.ok({ "diff", "-s", "review", "--patch" }, options))
  end)

  it("takes the toolchain that rustup picks and Cargo's cache, but not its credentials", function()
    local toolchain = harness.folder { ["lib/rustlib/f"] = "" }
    local cargoHome = harness.folder { ["credentials.toml"] = "token", ["registry/cache/f"] = "" }
    moonbox.fs.writeFile(
      toolchain .. "/bin/cargo",
      "#!/bin/sh\necho $CARGO_NET_OFFLINE; cd ~/.cargo; find . -type f",
      EXECUTABLE
    )
    moonbox.fs.writeFile(
      cargoHome .. "/bin/rustup",
      "#!/bin/sh\necho " .. toolchain .. "/bin/cargo",
      EXECUTABLE
    )
    local options =
      initialized({ ["Cargo.toml"] = "" }, withPath(cargoHome .. "/bin", { CARGO_HOME = cargoHome }))
    assert.equal("true\n./registry/cache/f\n", test(options, "cargo", "test"))
  end)

  it("mounts nothing that only the project's own files point to", function()
    local private = harness.folder { ["bin/python3"] = "", ["lib/python3.1/key"] = "" }
    local options =
      initialized { ["package.json"] = "{}", [".venv/pyvenv.cfg"] = "home = " .. private .. "/bin\n" }
    host(("ln -s %s node_modules; ln -s %s .venv/lib"):format(private, private), { cwd = options.cwd })
    harness.ok({ "init" }, options)
    for _, mount in ipairs(moonbox.load(options.cwd .. "/sandbox.lua").options.mounts) do
      assert.not_matches(private, host("realpath " .. mount.source, { cwd = options.cwd }), 1, true)
    end
  end)

  it("passes over a file on PATH that is named as a tool but cannot run", function()
    local options =
      initialized({ ["test.js"] = "console.log('passed')" }, withPath(harness.folder { node = "" }))
    assert.equal("passed\n", test(options, "node", "test.js"))
  end)

  it("keeps a definition that is there, unless forced", function()
    local options = initialized { ["sandbox.lua"] = "mine" }
    assert.matches("already exists", harness.cli({ "init" }, options).stderr)
    assert.equal("mine", moonbox.fs.readFile(options.cwd .. "/sandbox.lua"))
    harness.ok({ "init", "--force" }, options)
    harness.ok({ "check" }, options)
  end)
end)
