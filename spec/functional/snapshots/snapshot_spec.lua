local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local trees = require "spec.support.trees"

local sh = trees.sh

local ODD_TREE = [[
  mkdir -p a/b/c empty 'with space' locked sticky
  echo text > a/file; : > a/none; printf '\0\1\377' > "$(printf 'a/new\nline\377')"
  head -c 20000 /dev/urandom > a/middle; head -c 1500000 /dev/urandom > a/large
  ln a/file a/b/hard; ln a/large hard-large; ln -s file a/link; ln -s /no/where dangling
  mkfifo pipe; echo '#!/bin/sh' > tool; chmod 4755 tool; chmod 400 a/middle; chmod 3777 sticky
  echo inside > locked/file; chmod 555 locked
  truncate -s 3G sparse; echo middle | dd of=sparse bs=1M seek=1000 conv=notrunc status=none
  touch -h -d '2001-02-03 04:05:06.123456789' a/link a/file a/b empty; touch -d 1960-01-01 a/none
  chmod 750 .]]

local DESCRIBE = trees.DESCRIBE
  .. "; md5sum a/large; dd if=sparse bs=1M skip=1000 count=1 status=none | md5sum"

local function usedKilobytes(path)
  return tonumber(trees.onHost("/", "du -sk " .. path):match "%d+")
end

for _, provider in ipairs(trees.PROVIDERS) do
  describe("snapshots on " .. provider, function()
    local definition, sandbox
    before_each(function()
      definition = trees.define(provider)
      sandbox = definition:create()
    end)
    after_each(function()
      for _, listing in ipairs(definition:list()) do
        definition:resume(listing.id):destroy()
      end
      for _, snapshot in ipairs(definition:snapshots()) do
        definition:deleteSnapshot(snapshot)
      end
      assert.same({}, trees.names(trees.stored(provider, ".snapshots")))
    end)

    it("keep modes, links, times and holes through restore, fork and create", function()
      sh(sandbox, ODD_TREE)
      local before = sh(sandbox, DESCRIBE)
      local snapshot, fork = sandbox:snapshot(), sandbox:fork()
      sh(sandbox, "rm -r a sparse; echo new > added; chmod 700 . tool")
      sandbox:restore(snapshot)
      for _, copy in ipairs { sandbox, fork, definition:create { snapshot = snapshot.id } } do
        assert.equal(before, sh(copy, DESCRIBE))
        assert.is_true(tonumber(sh(copy, "du -k sparse"):match "%d+") < 1000)
        sh(copy, "echo more >> a/file; cmp a/file a/b/hard")
        sh(copy, [[perl -e 'rename "a", "renamed" or die $!']])
      end
    end)

    it("keep extended attributes, and what is closed to its owner", function()
      sh(
        sandbox,
        [[mkdir -p d/e; echo secret > d/e/f
          python3 -c 'import os; os.setxattr("d", "user.a", b"\0x"); os.setxattr("d/e/f", "user.b", b"")'
          chmod 0 d/e/f d/e d]]
      )
      local fork = sandbox:fork()
      sandbox:restore(sandbox:snapshot())
      for _, copy in ipairs { sandbox, fork } do
        assert.equal("0\n0\n0\n", sh(copy, "for p in d d/e d/e/f; do stat -c %a $p; chmod 700 $p; done"))
        assert.equal(
          "secret\nb'\\x00x' ['user.b']\n",
          sh(
            copy,
            [[cat d/e/f; python3 -c 'import os; print(os.getxattr("d", "user.a"), os.listxattr("d/e/f"))']]
          )
        )
      end
    end)

    it("take a tree of any depth", function()
      local descend = "perl -e 'for (1..1500) { %s chdir q(down) or die } %s'"
      sh(sandbox, descend:format("mkdir q(down); mkdir q(side);", "open F, q(>f); print F 42"))
      assert.equal("42", sh(sandbox:fork(), descend:format("", "open F, q(f); print <F>")))
    end)

    it("never follow a link out of the sandbox", function()
      local outside = harness.folder { ["file"] = "the host's own" }
      sh(
        sandbox,
        ("ln -s %s folder; ln -s %s/file file; ln -s %s/missing missing"):format(outside, outside, outside)
      )
      local snapshot = sandbox:snapshot()
      assert.same({ "A file", "A folder", "A missing" }, trees.lines(sandbox, sandbox:diff()))
      checks.lacks(sandbox:diff { patch = true }, "the host's own")
      sh(sandbox, "rm folder; mkdir folder; echo own > folder/file")
      local later = sandbox:snapshot()
      sandbox:restore(snapshot)
      sandbox:restore(later)
      assert.same({ "file" }, trees.names(outside))
      assert.equal("the host's own", moonbox.fs.readFile(outside .. "/file"))
      assert.equal("", trees.onHost(trees.stored(provider, ".snapshots"), 'grep -rl "host\'s own" . || true'))
    end)

    it("store only what has changed, and do not depend on each other", function()
      sh(sandbox, "for i in $(seq 40); do head -c 100000 /dev/urandom > f$i; done")
      local first = sandbox:snapshot()
      local used = usedKilobytes(trees.stored(provider, ".snapshots"))
      sh(sandbox, "echo changed > f1; touch f2; chmod 600 f3")
      local expected, second = sh(sandbox, trees.DESCRIBE), sandbox:snapshot()
      assert.is_true(usedKilobytes(trees.stored(provider, ".snapshots")) - used < 90)
      sandbox:deleteSnapshot(first)
      sandbox:restore(second)
      assert.equal(expected, sh(sandbox, trees.DESCRIBE))
      sandbox:deleteSnapshot(second)
      assert.equal(expected, sh(sandbox:fork(), trees.DESCRIBE))
    end)

    it("see a change that keeps the size and the time", function()
      for round = 1, 9 do
        sh(sandbox, ("echo %d > f; touch -d 2020-01-01 f"):format(round))
        assert.equal(round .. "\n", definition:create({ snapshot = sandbox:snapshot() }):readFile "f")
      end
    end)

    it("see what is written through a mapping", function()
      local program = [[
import mmap, sys
with open("mapped", "w+b") as file:
    file.truncate(1)
    memory = mmap.mmap(file.fileno(), 1)
for line in sys.stdin:
    memory[0] = ord(line[0])
    print("done", flush=True)]]
      local writer = sandbox:spawn { argv = { "python3", "-c", program }, stdin = true }
      for _, byte in ipairs { "a", "b", "c" } do
        writer:write(byte .. "\n")
        checks.readUntil(writer, "done\n")
        moonbox.sleep(20) -- so that the file's time is in the past
        assert.equal(byte, definition:create({ snapshot = sandbox:snapshot() }):readFile "mapped")
      end
    end)

    it("show one moment while processes write, and let those go on", function()
      sh(sandbox, "mkdir $(seq 30)")
      local writer = sandbox:spawn [[perl -e 'for ($n = 1;; $n++) { for $d (1..30) {
        open F, ">$d/new"; print F "$n\n"; close F; rename "$d/new", "$d/n" } }']]
      local last = 0
      for _ = 1, 5 do
        harness.eventually(function()
          return tonumber(sandbox:readFile "30/n" or "0") > last
        end)
        local counts = {}
        for count in sh(sandbox:fork(), "cat $(seq -f %g/n 30) | uniq"):gmatch "%d+" do
          counts[#counts + 1] = tonumber(count)
        end
        assert.is_true(#counts == 1 or #counts == 2 and counts[1] == counts[2] + 1, table.concat(counts, " "))
        last = counts[1]
      end
      writer:kill()
    end)

    it("end the processes on restore, and leave a stopped sandbox stopped", function()
      local sleep = checks.uniqueSleep()
      sandbox:stop()
      local snapshot = sandbox:snapshot()
      assert.equal("stopped", definition:list()[1].state)
      sandbox:spawn(sleep)
      checks.awaitRunning(sleep)
      sandbox:restore(snapshot)
      assert.same({}, checks.processesWith(sleep))
    end)

    it("have names that are each sandbox's own, and outlive the sandbox", function()
      sh(sandbox, "echo one > f")
      local snapshot, other = sandbox:snapshot "clean", definition:create()
      assert.equal("already_exists", harness.failure(sandbox.snapshot, sandbox, "clean").code)
      assert.equal("not_found", harness.failure(other.restore, other, "clean").code)
      for _, bad in ipairs { "", "../x", "a b", 7, snapshot.id } do
        assert.equal("invalid_options", harness.failure(sandbox.snapshot, sandbox, bad).code)
      end
      other:snapshot "clean"
      assert.same({ snapshot }, sandbox:snapshots())
      sandbox:destroy()
      assert.equal("not_found", harness.failure(sandbox.snapshot, sandbox).code)
      other:restore(moonbox.json.decode(moonbox.json.encode(snapshot)))
      assert.equal("one\n", other:readFile "f")
    end)

    it("refuse what is damaged or from a newer moonbox, and keep the sandbox's files", function()
      for _, case in ipairs {
        { "truncate -s 2 *.pack", "lost its copy" },
        { "cp manifest copy; printf x | dd of=copy bs=1 seek=40 conv=notrunc; mv copy manifest", "damaged" },
        { "printf 'moonbox tree\\n\\2........' > copy; mv copy manifest", "format" },
      } do
        sh(sandbox, "date +%N > f")
        local snapshot = sandbox:snapshot()
        sh(sandbox, "echo now > f")
        trees.onHost(trees.stored(provider, ".snapshots/" .. snapshot.id), case[1])
        checks.contains(harness.failure(sandbox.restore, sandbox, snapshot).message, case[2])
        assert.equal("now\n", sandbox:fork():readFile "f")
      end
    end)

    it("give back each of a series of random states", function()
      math.randomseed(5)
      local edits = {
        "mkdir -p A/B",
        "head -c N /dev/urandom > A",
        "head -c N /dev/urandom >> A/B",
        "ln -sfn B A",
        "ln -f A B",
        "mv -T A B",
        "rm -rf A",
        "chmod 751 A",
        "truncate -s N0 A",
      }
      local states = {}
      for round = 1, 12 do
        local script = {}
        for index = 1, 8 do
          script[index] = edits[math.random(#edits)]:gsub("[ABN]", {
            A = "p" .. math.random(4),
            B = "p" .. math.random(4),
            N = math.random(0, 40000),
          })
        end
        sandbox:run(table.concat(script, "; "))
        states[round] = { sh(sandbox, trees.DESCRIBE), sandbox:snapshot() }
        local state = states[math.random(round)]
        if round % 2 == 0 then
          sandbox:restore(state[2])
          assert.equal(state[1], sh(sandbox, trees.DESCRIBE))
          assert.same({}, sandbox:diff(state[2]))
        end
      end
      for _, state in ipairs(states) do
        sandbox:restore(state[2])
        assert.equal(state[1], sh(sandbox, trees.DESCRIBE))
      end
    end)
  end)
end

describe("a native snapshot", function()
  it("covers the home folders and /tmp, with their owners", function()
    local sandbox <close> = trees.define("native"):createScoped()
    sh(sandbox, "echo a > ~/f; echo b > /tmp/f")
    sh(sandbox, "echo c > /root/f", "root")
    local describe = "ls -ln --full-time /home/user /tmp /root; cat /home/user/f /tmp/f /root/f"
    local before = sh(sandbox, describe, "root")
    assert.same({ "A /home/user/f", "A /root/f", "A /tmp/f" }, trees.lines(sandbox, sandbox:diff()))
    local snapshot = sandbox:snapshot()
    sh(sandbox, "rm /home/user/f /tmp/f /root/f", "root")
    sandbox:restore(snapshot)
    assert.equal(before, sh(sandbox, describe, "root"))
  end)

  it("covers what was written over a mount, and leaves other mounts alone", function()
    local lower, shared = harness.folder { kept = "1", gone = "2", ["d/edited"] = "3" }, harness.folder()
    local sandbox <close> = trees
      .define("native", {}, {
        mounts = {
          { source = lower, mountPoint = "/lower", mode = "overlay" },
          { source = shared, mountPoint = "/shared", mode = "rw" },
        },
      })
      :createScoped()
    sh(sandbox, "cd /lower; rm gone; echo 4 >> d/edited; echo 5 > new")
    assert.same(
      { "M /lower/d/edited", "D /lower/gone", "A /lower/new" },
      trees.lines(sandbox, sandbox:diff())
    )
    local snapshot = sandbox:snapshot()
    sh(sandbox, "rm -r /lower/*; echo stays > /shared/f")
    sandbox:restore(snapshot)
    local fork <close> = sandbox:fork()
    for _, copy in ipairs { sandbox, fork } do
      assert.equal("d\nkept\nnew\n34\nstays\n", sh(copy, "ls /lower; cat /lower/d/edited /shared/f"))
    end
  end)
end)

describe("the verbs", function()
  local file = harness.definition [[{ onSession = function(ctx) ctx.use():run "echo once >> log" end }]]

  it("snapshot, list, restore, fork and remove", function()
    local session = checks.session(file)
    session:sh "echo one > f"
    local id = session:ok("snapshot", "first"):match "^(snap%-%x+)\n$"
    session:sh "echo two > f"
    assert.equal("M /workspace/f\n", session:ok("diff", "first"))
    assert.equal(id, session:json("snapshots")[1].id)
    checks.contains(harness.ok { "snapshots" }, id, "first", session.name)

    local fork = checks.session(file)
    session:ok("fork", fork.name)
    checks.refused(session:cli("fork", fork.name), 1, "already has")
    session:ok("restore", "first")
    assert.equal("one\nonce\n", session:sh "cat f log")
    assert.equal("two\nonce\n", fork:sh "cat f log")

    checks.contains(session:cli("rm").stderr, "snapshots are kept: 1")
    session:ok("restore", "first")
    assert.equal("one\nonce\n", session:sh "cat f log")
    harness.ok { "snapshot", "--rm", id }
    checks.refused(session:cli("restore", "first"), 1, 'no snapshot "first"')
    checks.refused(checks.session(file):cli "snapshot", 1, "has no sandbox")
  end)

  it("take turns when many callers use them at once", function()
    local session, callers = checks.session(file), {}
    session:sh "echo one | tee f ~/f"
    session:ok("snapshot", "base")
    for index, words in ipairs {
      { "snapshot" },
      { "restore", "base" },
      { "fork", "twin" },
      { "diff" },
      { "stop" },
      { "snapshot" },
      { "restore", "base" },
    } do
      callers[index] = function()
        return session:ok(table.unpack(words))
      end
    end
    local printed = moonbox.all(callers)
    for _, id in ipairs { printed[1], printed[6] } do
      session:ok("restore", id:match "%S+")
      assert.equal("one\none\n", session:sh "cat f ~/f")
    end
    assert.equal("one\none\n", checks.session(file, "twin"):sh "cat f ~/f")
  end)

  it("work from the onSession of a throwaway", function()
    local throwaway = harness.definition [[{ onSession = function(ctx)
      local sandbox = ctx.use()
      sandbox:run "echo one > f"
      local snapshot = sandbox:snapshot()
      sandbox:run "echo two > f"
      sandbox:restore(snapshot)
      sandbox:deleteSnapshot(snapshot)
    end }]]
    assert.equal("one\n", harness.ok { "run", "-f", throwaway, "-c", "cat f" })
  end)

  it("give a fork the policy that onSession has set", function()
    local session = checks.session(harness.definition [[{
      backend = moonbox.backend("local", { networkPolicy = "allow-all", allowUnenforcedEgress = true }),
      onSession = function(ctx) ctx.use { networkPolicy = "deny-all" } end }]])
    session:sh "true"
    local fork = checks.session(session.file)
    session:ok("fork", fork.name)
    assert.same(session:json("inspect").network, fork:json("inspect").network)
    checks.contains(fork:ok("inspect", "--json"), "deny-all")

    local stricter =
      moonbox.defineSandbox { backend = moonbox.backend("native", { networkPolicy = "deny-all" }) }
    local open <close> = moonbox
      .defineSandbox { backend = moonbox.backend("native", { networkPolicy = "allow-all" }) }
      :createScoped()
    open:setNetworkPolicy { allow = { "wide.test" } }
    local copy <close> = stricter:createScoped { snapshot = open:snapshot() }
    checks.lacks(harness.ok { "inspect", "--id", copy.id, "--json" }, "wide.test")
  end)
end)
