local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local virtual = require "spec.support.virtual"

local output, succeeds = virtual.output, virtual.succeeds

local function host(command, cwd)
  local result = checks.shell("set -e; " .. command, { cwd = cwd })
  assert(result.exitCode == 0, result.stderr)
  return result.stdout
end

local LISTING = "find . -mindepth 1 -printf '%P %y %m\\n' | sort; find . -type f | sort | xargs cat"

describe("a virtual sandbox's files", function()
  it("last across commands, a stop and a killed guest", function()
    local sandbox <close> = virtual.create()
    output(
      sandbox,
      "echo 1 > a; echo 2 > /tmp/b; echo 3 > ~/c; mkdir -p /usr/local/bin; echo 4 > /usr/local/bin/d"
    )
    sandbox:stop()
    output(sandbox, "mv /tmp/b b")
    checks.killGuest(sandbox:raw().directory)
    sandbox:shutdown()
    assert.equal("1\n2\n3\n4\n", output(sandbox, "cat a b /home/user/c /usr/local/bin/d"))
    assert.equal("bin\ndev\nhome\ntmp\nusr\nworkspace\n", output(sandbox, "ls /"))
  end)

  it("have a /tmp with the usual mode, in a fork too", function()
    local sandbox <close> = virtual.create()
    local copy = sandbox:fork(harness.unique "fork")
    assert.equal("1777\n1777\n", output(sandbox, "stat -c %a /tmp") .. output(copy, "stat -c %a /tmp"))
    assert.same({}, sandbox:diff())
    copy:destroy()
  end)

  it("have no path or link that leads to the host", function()
    local outside = harness.folder { secret = "secret" }
    local sandbox <close> = virtual.create { envs = { OUT = outside } }
    output(sandbox, 'ln -s "$OUT" absolute; ln -s "../../../../../../../..$OUT" relative; ln -s .. up')
    for _, path in ipairs { "$OUT", "absolute", "relative", "../../../../../../..$OUT", "up/up/../..$OUT" } do
      for _, command in ipairs {
        "cat %s/secret",
        "cd %s",
        "echo x > %s/new",
        "chmod 0 %s/secret",
        "rm %s/secret",
      } do
        assert.is_false(succeeds(sandbox, command:format(path)), command:format(path))
      end
    end
    assert.is_false(succeeds(sandbox, "ls ../jobs"))
    output(sandbox, 'mkdir -p "$OUT"; echo inside > "$OUT/secret"')
    assert.equal("inside\ninside\n", output(sandbox, "cat absolute/secret relative/secret"))
    assert.equal("secret f 644\nsecret", host("chmod go-w secret; " .. LISTING, outside))
  end)

  it("run as scripts, by their first line or in the shell", function()
    local sandbox <close> = virtual.create()
    sandbox:writeFile("a", '#!/usr/bin/env bash\necho "$0" $#\n', { mode = tonumber("755", 8) })
    sandbox:writeFile("b", "#!/bin/awk -f\nBEGIN { print ARGV[1] }\n", { mode = tonumber("755", 8) })
    sandbox:writeFile("c", "echo plain\n", { mode = tonumber("755", 8) })
    assert.equal("./a 2\nx\nplain\nplain\n", output(sandbox, "./a 1 2; ./b x; ./c; env ./c"))
    assert.equal("plain\n", sandbox:run({ argv = { "./c" } }).stdout)
    assert.equal(126, sandbox:run("chmod -x c; ./c").exitCode)
    assert.equal("exec_failed", harness.failure(sandbox.run, sandbox, { argv = { "python3" } }).code)
    local advice = harness.cli({ "run", "--provider", "virtual", "--", "git" }).stderr
    checks.contains(advice, "runs only scripts")
    checks.lacks(advice, "--mount")
  end)

  it("stay in reach of a process whose folder is moved", function()
    local sandbox <close> = virtual.create()
    local script = [[mkdir -p a/in ab; echo 1 > a/in/f; cd a/in; mv ../../a ../../b; mkdir -p /workspace/a/in
      echo 2 > g; cat f ../../b/in/g; pwd -P; cd /workspace/ab; mv ../a ../c; pwd -P]]
    assert.equal("1\n2\n/workspace/b/in\n/workspace/ab\n", output(sandbox, script))
  end)

  it("go into templates, snapshots and forks", function()
    local definition = virtual.define({}, {
      workspace = harness.folder { given = "given\n" },
      bootstrap = function(ctx)
        ctx.use():run "cp given ~/built"
      end,
    })
    local sandbox <close> = definition:createScoped()
    local saved = sandbox:snapshot()
    output(sandbox, "rm given; echo new > /new")
    assert.same({
      { path = "/new", change = "added", type = "file" },
      { path = "/workspace/given", change = "deleted", type = "file" },
    }, sandbox:diff())
    local fork = sandbox:fork()
    sandbox:restore(saved)
    assert.equal("given\ngiven\n", output(sandbox, "test ! -e /new && cat given ~/built"))
    assert.equal("new\n", output(fork, "cat /new"))
    fork:destroy()
  end)
end)

describe("a mount in a virtual sandbox", function()
  local changes = {
    "echo x > a",
    "echo x >> d/b",
    "rm a",
    "mv a z",
    "mkdir new",
    "chmod 700 a",
    "touch a",
    "ln -s a link",
    "sed -i s/a/b/ a",
    "rm -r d",
  }

  local function sample()
    return harness.folder { a = "a\n", ["d/b"] = "b\n" }
  end

  it("takes each change in mode rw, none in mode ro, and keeps them to itself as an overlay", function()
    for _, change in ipairs(changes) do
      local ro, rw, lower, real = sample(), sample(), sample(), sample()
      local before = host(LISTING, ro)
      local expected = host("umask 022; " .. change .. "; " .. LISTING, real)
      local sandbox <close> = virtual.create {
        mounts = {
          { source = ro, mountPoint = "/ro" },
          { source = rw, mountPoint = "/rw", mode = "rw" },
          { source = lower, mountPoint = "/overlay", mode = "overlay" },
        },
      }
      checks.contains(sandbox:run("cd /ro; " .. change).stderr, "Read-only file system")
      output(sandbox, "cd /rw; " .. change)
      output(sandbox, "cd /overlay; " .. change)
      sandbox:stop()
      assert.same({ before, before, expected, expected }, {
        host(LISTING, ro),
        host(LISTING, lower),
        host(LISTING, rw),
        output(sandbox, "cd /overlay; " .. LISTING),
      }, change)
    end
  end)

  it("lets a folder take the name of one that an overlay's source has", function()
    for _, change in ipairs {
      "mv d old; mv old d",
      "mkdir -p new/e; echo n > new/e/n; rm -r d; mv new d",
      "mkdir new; echo n > new/e; rm -r d/*; mv -T new d",
      "mv d old; mkdir d; mv old/e d/",
      "rm a; mv d a",
    } do
      local files = { a = "a\n", ["d/b"] = "b\n", ["d/e/c"] = "c\n" }
      local sandbox <close> = virtual.mounted(harness.folder(files), "overlay")
      local expected = host("umask 022; " .. change .. "; " .. LISTING, harness.folder(files))
      assert.equal(expected, output(sandbox, "set -e; cd /mnt/x; " .. change .. "; " .. LISTING), change)
    end
  end)

  it("lets a folder of an overlay go after the host has removed its own", function()
    local folder = sample()
    local sandbox <close> = virtual.mounted(folder, "overlay")
    output(sandbox, "rm /mnt/x/d/b")
    host("rm -r d", folder)
    assert.equal("a\n", output(sandbox, "rmdir /mnt/x/d && ls /mnt/x"))
  end)

  it("shows the same statuses, whether they are read ahead or one by one", function()
    local source = sample()
    host("touch d/$(seq -s ' d/' 150); ln -s /etc d/link", source)
    local sandbox <close> = virtual.create {
      mounts = {
        { source = source, mountPoint = "/workspace/over", mode = "overlay" },
        { source = source .. "/a", mountPoint = "/workspace/over/d/70" },
      },
    }
    output(sandbox, "cd over/d; rm 1?; echo more >>80; touch new; chmod 600 99")
    local listing = "find /workspace %s -printf '%%p %%y %%s %%m %%i %%U\\n'"
    local ahead = output(sandbox, listing:format "")
    checks.contains(ahead, "/d/70 f 2 ", "/d/80 f 5 ", "/d/link l 4 ", "/d/99 f 0 600 ")
    assert.equal(output(sandbox, listing:format "-false -exec true {} + -o"), ahead)
  end)

  it("is reached through folders like any others", function()
    local sandbox <close> = virtual.create {
      mounts = {
        { source = sample(), mountPoint = "/workspace", mode = "overlay" },
        { source = sample(), mountPoint = "/workspace/new/deep/x" },
        { source = sample(), mountPoint = "/home/user/.cache/x" },
      },
    }
    assert.equal("deep\nf\nx\n", output(sandbox, "ls new && touch new/deep/f && ls new/deep"))
    checks.contains(sandbox:run("echo > ~/.cache").stderr, "Is a directory")
    local owners = "stat -c %U ~/.cache; chmod 700 ~/.cache && stat -c '%U %a' ~/.cache"
    assert.equal("user\nuser 700\n", output(sandbox, owners))
  end)

  it("at /tmp gets none of the shell's own files", function()
    local sandbox <close> = virtual.create { mounts = { { source = sample(), mountPoint = "/tmp" } } }
    assert.equal("a\n100000\n", output(sandbox, 'cat /tmp/a; wc -l <<<"$(seq 100000)"'))
  end)

  it("cannot be changed through a descriptor or a second name in mode ro", function()
    local folder = sample()
    local sandbox <close> = virtual.mounted(folder)
    local before = host("stat -c '%y %a' a; cat a", folder)
    for _, command in ipairs { "echo x > /dev/fd/3", "chmod 0 /dev/fd/3", "touch - >&3", "ln /mnt/x/a mine" } do
      assert.is_false(succeeds(sandbox, "exec 3< /mnt/x/a; " .. command), command)
    end
    assert.equal("a\n", output(sandbox, "exec 3< /mnt/x/a; cat /dev/fd/3"))
    assert.equal(before, host("stat -c '%y %a' a; cat a", folder))
  end)

  it("resolves the host's links inside the sandbox, and opens none of its pipes", function()
    local folder, outside = sample(), harness.folder { secret = "secret" }
    host(("ln -s %s/secret out; ln -s /workspace/mine in; mkfifo pipe"):format(outside), folder)
    for _, mode in ipairs { "ro", "rw", "overlay" } do
      local sandbox <close> = virtual.mounted(folder, mode)
      assert.equal("mine\n", output(sandbox, "echo mine > mine; cat /mnt/x/in"))
      assert.is_false(succeeds(sandbox, "cat /mnt/x/out"))
      assert.is_false(succeeds(sandbox, "cat /mnt/x/pipe"))
    end
  end)

  it("keeps what the host runs read-only, and moonbox's state hidden", function()
    local folder = harness.folder { ["sandbox.lua"] = "return {}", a = "a" }
    host("git init -q", folder)
    local sandbox <close> = virtual.mounted(folder, "rw")
    for _, command in ipairs {
      "echo x > .git/hooks/pre-commit",
      "echo x >> .git/config",
      "mv .git old",
      "rm sandbox.lua",
      "ln .git/config second",
      "ln -s .git/hooks h; echo x > h/pre-commit",
    } do
      assert.is_false(succeeds(sandbox, "cd /mnt/x; " .. command), command)
    end
    output(sandbox, "cd /mnt/x; echo x > .git/description; chmod 6755 a")
    assert.equal("755\n", host("stat -c %a a", folder))
    local above <close> = virtual.mounted(harness.scratch)
    assert.equal("", output(above, "ls /mnt/x/state"))
    assert.is_false(succeeds(above, "ls /mnt/x/state/sandboxes"))
  end)

  it("makes files that belong to the folder's owner", function()
    if not harness.isRoot then
      return pending "only as root, who can act as another owner"
    end
    local folder = sample()
    host("chown -R 1234:4321 .; chmod 700 .", folder)
    local sandbox <close> = virtual.mounted(folder, "rw")
    output(sandbox, "cd /mnt/x; mkdir e; echo new > e/f; cp -p a g")
    sandbox:writeFile("/mnt/x/a", "changed")
    assert.equal(("1234:4321\n"):rep(4), host("stat -c %u:%g e e/f g a", folder))
    local overlaid <close> = virtual.mounted(folder, "overlay")
    assert.equal("changed!", output(overlaid, "cd /mnt/x; printf ! >> a; cat a"))
  end)

  it("can be one file, and a volume outlasts its sandbox", function()
    local options = {
      mounts = { { source = sample() .. "/a", mountPoint = "/workspace/given" } },
      volumes = { { name = harness.unique "volume", mountPath = "/data" } },
    }
    do
      local first <close> = virtual.create(options)
      assert.equal("given\n", output(first, "cp given /data/kept; ls"))
      assert.is_false(succeeds(first, "cat given/../d/b"))
    end
    local second <close> = virtual.create(options)
    assert.equal("a\n", second:readFile "/data/kept")
  end)

  it("shows an overlay's changes in diff and in a patch", function()
    local mounts = { { source = sample(), mountPoint = "/workspace", mode = "overlay" } }
    local sandbox <close> = virtual.create { mounts = mounts }
    output(sandbox, "rm d/b; echo more >> a")
    assert.same({
      { path = "/workspace/a", change = "modified", type = "file" },
      { path = "/workspace/d/b", change = "deleted", type = "file" },
    }, sandbox:diff())
    checks.contains(sandbox:diff(nil, { patch = true }), "+more", "deleted file mode 100644", "--- a/d/b")
  end)
end)
