local checks = require "spec.support.checks"
local fs = require "moonbox.core.fs"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local trees = require "spec.support.trees"

local sh = trees.sh

-- Each build leaves another number.
local function stampBuild(ctx)
  ctx.use():run "date +%N > built"
end

local function inNew(definition, command)
  local sandbox <close> = definition:createScoped()
  return sh(sandbox, command)
end

local function found(provider, pattern)
  return select(
    2,
    trees
      .onHost("/", ("find %s -name '%s' -prune"):format(trees.stored(provider, ""), pattern))
      :gsub("\n", "")
  )
end

for _, provider in ipairs(trees.PROVIDERS) do
  describe("a template on " .. provider, function()
    after_each(function()
      harness.ok { "gc" }
      assert.same({}, trees.names(trees.stored(provider, ".templates")))
    end)

    it("has the workspace, less what git would ignore", function()
      local folder = harness.folder {
        [".gitignore"] = "\239\187\191*.log\r\n/build\r\n!keep.log\r\nconfig\r\n{a,b}\r\nsub/deep/\r\n",
        ["sub/.gitignore"] = "!*.log\n/local\n",
      }
      trees.onHost(
        folder,
        [[git init -q; mkdir -p build sub/build sub/deep empty; mkfifo pipe; ln -s /etc/passwd link
          touch a.log keep.log build/f sub/build/f sub/b.log sub/local local a '{a,b}' sub/deep/f tool; chmod +x tool]]
      )
      local list =
        "git ls-files -o %s | LC_ALL=C sort; stat -c '%%a %%y' tool; readlink link; ls -d empty .git/config"
      local definition = trees.define(provider, { workspace = folder })
      assert.equal(trees.onHost(folder, list:format "--exclude-standard"), inNew(definition, list:format ""))
      inNew(definition, [[echo mine >> tool; perl -e 'rename "sub", "moved" or die $!']])
      assert.equal("", moonbox.fs.readFile(folder .. "/tool"))
    end)

    it("has the tracked files that .gitignore names, with each form of index", function()
      for _, form in ipairs {
        "git init -q; git add -f %s",
        "git init -q; git add -Nf %s",
        "git init -q; git add -f %s; git update-index --index-version 4",
        "git init -q --object-format=sha256; git add -f %s",
      } do
        local folder = harness.folder { [".gitignore"] = "*.log\nout\n", ["out/.gitignore"] = "!*" }
        local long = "out/" .. ("n"):rep(200)
        trees.onHost(
          folder,
          "mkdir -p out/a out/a.d out/b src/out; touch {.,src}/{kept,junk}.log out/{a,a.d,b}/{f,g} src/out/f "
            .. (
              long
              .. "; "
              .. form:format("kept.log src/kept.log out/a/f out/a.d/g out/.gitignore " .. long)
            )
        )
        local definition = trees.define(provider, { workspace = folder })
        for _, edit in ipairs { "true", "git add -f out/b/f", "git rm -qf --cached out/a/f; touch out/b/h" } do
          moonbox.sleep(15) -- a stamp is trusted only once it is in the past
          assert.equal(
            trees.onHost(folder, edit .. "; git ls-files -co --exclude-standard | LC_ALL=C sort"),
            inNew(definition, "find . -name .git -prune -o -type f -printf '%P\\n' | LC_ALL=C sort"),
            form .. "; " .. edit
          )
        end
      end
    end)

    it("leaves a submodule to its own rules", function()
      local folder = harness.folder { [".gitignore"] = "*.a", ["lib/.gitignore"] = "*.o" }
      trees.onHost(
        folder,
        "touch x.a lib/x.{a,o}; git init -q; git update-index --add --cacheinfo 160000,$(printf %040d 1),lib"
      )
      local definition = trees.define(provider, { workspace = folder })
      assert.equal("./lib/x.a\n", inNew(definition, "find . -name 'x.*'"))
    end)

    it("is built again only when the contents or the key change", function()
      local folder, key = harness.folder { f = "1", [".gitignore"] = "junk" }, "a"
      local definition = trees.define(provider, {
        workspace = folder,
        bootstrap = stampBuild,
        revalidationKey = function()
          return key
        end,
      })
      local old = definition:session "old"
      local first = sh(old, "cat f built")
      trees.onHost(folder, "touch f junk")
      assert.equal(first, inNew(definition, "cat f built"))

      trees.onHost(folder, "cp -p f junk; printf 2 > f; touch -r junk f")
      assert.equal("2", inNew(definition, "cat f"))
      assert.equal(first, sh(definition:session "old", "cat f built"))
      trees.onHost(folder, "printf 1 > f")
      assert.equal(first, inNew(definition, "cat f built"))

      key = "b"
      assert.not_equal(first, inNew(definition, "cat f built"))
      key = "a"
      harness.ok { "gc" }
      assert.equal(first, inNew(definition, "cat f built"))
      old:destroy()
    end)

    it("follows each kind of edit to the workspace", function()
      local folder = harness.folder { [".gitignore"] = "*.log", ["a/b/f"] = "1", ["a/b/x.log"] = "" }
      local definition = trees.define(provider, { workspace = folder })
      trees.onHost(folder, "git init -q")
      local list = "git ls-files -o %s | xargs stat -c '%%N %%a %%s'; stat -c %%a a/b"
      for _, edit in ipairs {
        "echo 2 >> a/b/f",
        "touch a/b/new",
        "mv a/b/new a/b/old",
        "rm a/b/old; mkdir a/b/old; touch a/b/old/f",
        "rm -r a/b/old; ln -s f a/b/old",
        "chmod 700 a/b",
        "echo .gitignore > a/.gitignore",
        "echo '!x.log' >> a/.gitignore",
        "rm a/.gitignore",
        "echo old >> .gitignore",
      } do
        moonbox.sleep(15) -- a stamp is trusted only once it is in the past
        inNew(definition, "true")
        trees.onHost(folder, edit)
        assert.equal(
          trees.onHost(folder, list:format "--exclude-standard"),
          inNew(definition, list:format ""),
          edit
        )
      end
    end)

    it("is built once for many callers, before onSession", function()
      local counter = harness.folder() .. "/builds"
      local file = harness.definition(([[{
        backend = moonbox.backend(%q, { allowUnenforcedEgress = true }),
        bootstrap = function(ctx) io.open(%q, "a"):write("x"):close() ctx.use():run "sleep .1; echo b > f" end,
        onSession = function(ctx) ctx.use():run "echo s >> f" end }]]):format(provider, counter))
      local callers = {}
      for index = 1, 8 do
        callers[index] = function()
          assert.equal("b\ns\n", harness.ok { "run", "-f", file, "-c", "cat f" })
        end
      end
      moonbox.all(callers)
      assert.equal("x", moonbox.fs.readFile(counter))
    end)

    it("leaves nothing where bootstrap fails", function()
      local definition = trees.define(provider, {
        workspace = harness.folder { f = "1" },
        bootstrap = function(ctx)
          ctx.use():run "echo half > f"
          error "no luck"
        end,
      })
      checks.contains(
        harness.failure(definition.session, definition, "s").message,
        "bootstrap failed",
        "no luck"
      )
      assert.same({}, trees.names(trees.stored(provider, ".templates")))
      assert.equal(0, found(provider, "moonbox-*"))
    end)

    it("keeps a spare that is as good as a copy, and only the newest has one", function()
      local folder = harness.folder()
      trees.onHost(folder, "mkdir d; for i in $(seq 300); do echo $i > d/$i; done")
      local definition = trees.define(provider, { workspace = folder, bootstrap = stampBuild })
      local function awaitSpare()
        checks.awaitGone("restock " .. trees.stored(provider, ""))
        assert.equal(1, found(provider, "spare*"))
      end
      local first = inNew(definition, trees.DESCRIBE .. "; rm d/1")
      awaitSpare()
      local sandbox <close> = definition:createScoped()
      assert.equal(first, sh(sandbox, trees.DESCRIBE))
      assert.same({}, sandbox:diff())
      awaitSpare()
      for round = 1, 5 do
        moonbox.fs.writeFile(folder .. "/f", tostring(round))
        assert.equal(tostring(round), inNew(definition, "cat f"))
        awaitSpare()
      end
      assert.equal(4, found(provider, "tpl-*"))
    end)

    it("is built again where its store is damaged", function()
      local definition = trees.define(provider, { workspace = harness.folder { f = "whole" } })
      assert.equal("whole", inNew(definition, "cat f"))
      trees.onHost(trees.stored(provider, ".templates"), "truncate -s 1 */*/*.pack")
      assert.equal("whole", inNew(definition, "cat f"))
    end)
  end)
end

describe("bootstrap", function()
  it("sees no mounts, and the home folder that it fills is kept", function()
    local definition = trees.define("native", {
      bootstrap = function(ctx)
        ctx.use():run "ls /data > ~/seen || echo nothing > ~/seen"
      end,
    }, { mounts = { { source = harness.folder { f = "" }, mountPoint = "/data" } } })
    assert.equal("nothing\nf\n", inNew(definition, "cat ~/seen; ls /data"))
  end)

  it("has a network policy of its own", function()
    local server = moonbox.process.spawn {
      argv = { "python3", "-um", "http.server", "-b", "127.0.0.1", "0" },
      cwd = harness.folder { f = "fetched\n" },
    }
    finally(function()
      server:kill()
    end)
    local host = "files.test:" .. checks.readUntil(server.stdout, ")"):match "port (%d+)"
    local fetch = ("curl -s http://%s/f || echo refused"):format(host)
    local definition = trees.define("native", {
      bootstrap = function(ctx)
        local policy = { allow = { host }, hosts = { ["files.test"] = "127.0.0.1" } }
        sh(ctx.use { networkPolicy = policy }, ("(%s) > f"):format(fetch))
      end,
    })
    assert.equal("fetched\nrefused\n", inNew(definition, "cat f; " .. fetch))
  end)

  it("runs again after an edit to what it does, and not after one to a comment", function()
    local file = harness.definition "{}"
    local function builtBy(before, extra)
      local source = [[%s
        return require("moonbox").defineSandbox {
          bootstrap = function(ctx) ctx.use():run(command(settings.file, 1.5)) %s end }]]
      moonbox.fs.writeFile(file, source:format(before, extra or ""))
      return harness.ok { "run", "-f", file, "-c", "cat *" }
    end
    local helpers = "local settings = { file = 'a' } function command(file) return 'date +%N > ' .. file end"
    local first = builtBy(helpers)
    assert.equal(first, builtBy("-- a comment\n\n" .. helpers, "-- another\n"))
    assert.not_equal(first, builtBy(helpers, "ctx.use()"))
    assert.not_equal(first, builtBy((helpers:gsub("'a'", "'b'"))))
    assert.not_equal(first, builtBy((helpers:gsub(" > ", " >> "))))
  end)

  it("leaves no process and no sandbox when its caller is killed", function()
    local sleep = checks.uniqueSleep()
    local file = harness.definition(("{ bootstrap = function(ctx) ctx.use():run %q end }"):format(sleep))
    harness.ok { "gc" }
    local before = found("native", "moonbox-*")
    local caller = checks.session(file):start("run", "-c", "true")
    checks.awaitRunning(sleep)
    caller:kill "KILL"
    checks.awaitGone(sleep)
    harness.eventually(function()
      harness.ok { "gc" }
      return found("native", "moonbox-*") == before
    end)
    assert.same({}, trees.names(trees.stored("native", ".templates")))
  end)
end)

describe("workspace", function()
  it("comes from --workspace, and never holds moonbox's own state", function()
    local folder = harness.folder { f = "hi\n" }
    local options = { cwd = folder, env = { MOONBOX_HOME = folder .. "/st[a]te" } }
    for _ = 1, 2 do
      assert.equal("f\n", harness.ok({ "run", "--workspace", ".", "-c", "ls -A" }, options))
    end
    assert.is_truthy(fs.stat(folder .. "/st[a]te"))
  end)

  it("says what is wrong with it", function()
    local folder = harness.folder { f = "", ["sub/.gitignore"] = "\255\254a\0\n\0" }
    local function run(path)
      return harness.cli { "run", "--workspace", path, "-c", "true" }
    end
    checks.refused(run(folder .. "/missing"), 125, "missing")
    checks.refused(run(folder .. "/f"), 125, "no folder")
    checks.refused(run(folder), 125, "UTF-16", "workspace/sub")
  end)

  it("is refused at load, with advice, where the provider cannot clone a template", function()
    moonbox.registerProvider("plain", function()
      return { capabilities = {}, get = error, destroy = error }
    end)
    local failure = harness.failure(moonbox.defineSandbox, { backend = "plain", workspace = "." })
    assert.equal("capability_unsupported", failure.code)
    checks.contains(failure.hint, "onSession")
  end)
end)
