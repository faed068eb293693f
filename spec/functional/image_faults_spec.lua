-- Needs the static guest.
local harness = require "spec.support.harness"
local images = require "spec.support.images"
local moonbox = require "moonbox"

local changes =
  { "mkdir", "mkdirat", "rename", "renameat", "renameat2", "symlink", "symlinkat", "unlinkat", "lchown" }

-- Runs moonbox with the fault at each call of each kind in turn. `check` follows every run.
local function atEachStep(fault, calls, arguments, prepare, check)
  local injected = 0
  for _, call in ipairs(calls) do
    for step = 1, math.huge do
      local options, log = prepare(), harness.scratch .. "/strace.log"
      local argv = {
        "strace",
        "-o",
        log,
        "-e",
        "trace=?" .. call,
        "-e",
        ("inject=?%s:%s:when=%d"):format(call, fault, step),
      }
      argv[#argv + 1] = calls.inChildren and "-f" or nil
      argv[#argv + 1] = harness.program
      table.move(arguments, 1, #arguments, #argv + 1, argv)
      local result =
        moonbox.process.run { argv = argv, env = options.env, cwd = harness.scratch, timeoutMs = 60000 }
      local traced = moonbox.fs.readFile(log)
      local wasHit = traced:find "INJECTED" or (result.signal == 9 and traced:find "killed by SIGKILL")
      assert(wasHit or result.exitCode == 0, result.stderr)
      check(options, ("%s at %s %d: %s"):format(fault, call, step, result.stderr))
      if not wasHit then
        break
      end
      injected = injected + 1
    end
  end
  assert.is_true(injected > 2)
end

local function expect(text, arguments, options, context)
  local result = harness.cli(arguments, options)
  assert.equal(text, result.stdout, context .. result.stderr)
end

for _, fault in ipairs { "signal=KILL", "error=ENOSPC" } do
  describe("with " .. fault .. " at any step", function()
    local it = harness.isSanitized
        and function(name)
          pending(name .. ": not under the sanitizers, which cannot be traced")
        end
      or it
    local shared = { env = { MOONBOX_HOME = harness.folder() } }

    it("a pull leaves a whole image or none, and gc clears the rest", function()
      local blobs, layer = {}, images.tar { { "d/" }, { "d/f", "whole" }, { "l", type = "2", link = "d" } }
      local image = "oci:" .. images.layoutOf(blobs, { images.add(blobs, images.manifest(blobs, { layer })) })
      local state = shared.env.MOONBOX_HOME .. "/images"
      local function check(options, context)
        local listed = moonbox.json.decode(harness.ok({ "image", "ls", "--json" }, options))
        local layers = images.host(
          "cat "
            .. state
            .. "/layers/*/*/l/f 2>/dev/null || true; ls -d "
            .. state
            .. "/layers/[^f]*/* 2>/dev/null | wc -l"
        )
        assert.is_true(layers == "whole1\n" or (layers == "0\n" and #listed == 0), context .. layers)
        harness.ok({ "gc" }, options)
        assert.equal("", images.host("find " .. state .. " -type f 2>/dev/null || true"), context)
      end
      local function prepare()
        return shared
      end
      atEachStep(fault, changes, { "image", "pull", image }, prepare, check)
      local unpacking = { "mkdirat", "symlinkat", "fchmodat", "syncfs", "fsync", "write", inChildren = true }
      atEachStep(
        fault == "signal=KILL" and "error=EIO" or fault,
        unpacking,
        { "image", "pull", image },
        prepare,
        check
      )
    end)

    it("a new session with an image, an overlay and a volume works at the next try", function()
      local source =
        [[{ backend = moonbox.backend("native", { image = %q, volumes = { { name = "v", mountPath = "/v" } },
        mounts = { { source = ".", mountPoint = "/o", mode = "overlay" } } }) }]]
      local file = harness.definition(source:format(images.over()))
      local session =
        { "run", "-f", file, "-s", "s", "-c", "echo > /f && echo > /o/f && echo > /v/f && echo works" }
      harness.ok(session, shared)
      local function clear()
        harness.ok({ "rm", "-f", file, "-s", "s" }, shared)
        harness.cli({ "volume", "rm", "v" }, shared)
        return shared
      end
      atEachStep(fault, changes, session, clear, function(options, context)
        expect("works\n", session, options, context)
      end)
      clear()
    end)

    it("gc leaves the images in use, and the others whole or gone", function()
      local used, unused =
        images.over(nil, { { "f", "used" } }), images.over(nil, { { "f", "unused" }, { "g" } })
      harness.ok({ "run", "-s", "user", "--image", used, "-c", "true" }, shared)
      harness.ok({ "gc" }, shared)
      atEachStep(fault, changes, { "gc" }, function()
        harness.ok({ "image", "pull", unused }, shared)
        return shared
      end, function(options, context)
        expect("unused", { "run", "--image", unused, "-c", "cat /f /g" }, options, context)
        expect("used", { "run", "-s", "user", "-c", "cat /f" }, options, context)
      end)
      harness.ok({ "rm", "-s", "user" }, shared)
    end)

    it("a volume that is being removed is whole or gone", function()
      local file =
        harness.definition '{ backend = moonbox.backend("native", { volumes = { { name = "w", mountPath = "/v" } } }) }'
      atEachStep(fault, changes, { "volume", "rm", "w" }, function()
        harness.ok({ "run", "-f", file, "-c", "touch /v/a /v/b" }, shared)
        return shared
      end, function(options, context)
        local left = harness.ok({ "run", "-f", file, "-c", "ls /v" }, options)
        assert.is_true(left == "" or left == "a\nb\n", context)
      end)
    end)
  end)
end
