local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local sockets = require "moonbox.core.socket"

local function host(command, cwd)
  local result = moonbox.process.run { argv = { "sh", "-ec", command }, cwd = cwd }
  assert(result.exitCode == 0, result.stderr)
  return result.stdout
end

local function mounted(source, mode, point)
  local mounts = { { source = source, mountPoint = point or "/mnt/x", mode = mode } }
  return moonbox.defineSandbox({ backend = moonbox.backend("native", { mounts = mounts }) }):createScoped()
end

local function succeeds(sandbox, command)
  return sandbox:run(command).exitCode == 0
end

local function output(sandbox, command)
  local result = sandbox:run(command)
  assert(result.exitCode == 0, result.stderr)
  return result.stdout
end

local COMMIT = "git -c user.name=a -c user.email=a@a.test commit -q"

local function checkout(files)
  local folder = harness.folder(files or { ["a.txt"] = "a\n" })
  host("git init -q; git add .; " .. COMMIT .. " -m first", folder)
  return folder
end

describe("a mount", function()
  it("is read-only by default, for root too, and follows the host", function()
    local folder = harness.folder { private = "one" }
    host("chmod 600 private; chmod 700 .", folder)
    local sandbox <close> = mounted(folder)
    assert.equal("one", output(sandbox, "cat /mnt/x/private"))
    assert.is_false(succeeds(sandbox, "echo x > /mnt/x/private"))
    assert.is_false(succeeds(sandbox, { command = "touch /mnt/x/new", user = "root" }))
    moonbox.fs.writeFile(folder .. "/private", "two")
    assert.equal("two", sandbox:readFile "/mnt/x/private")
  end)

  it("in mode rw writes files that belong to the folder's owner", function()
    local folder = harness.folder { old = "old" }
    if harness.isRoot then
      host("chown -R 1234:4321 .", folder)
    end
    local sandbox <close> = mounted(folder, "rw")
    output(sandbox, "cd /mnt/x; mkdir d e; echo new > d/f; ln d/f e/f; rm old")
    sandbox:writeFile("/mnt/x/g", "g")
    assert.equal(host("stat -c %u:%g .", folder):rep(3), host("stat -c %u:%g d e/f g", folder))
    assert.is_nil(moonbox.fs.stat(folder .. "/old"))
  end)

  it("under root never gives the host a set-user-id file, new or changed", function()
    if not harness.isRoot then
      return pending "only as root, who alone maps a folder's owner"
    end
    local folder = harness.folder { existing = "x" }
    host("chmod 4755 existing", folder)
    local sandbox <close> = mounted(folder, "rw")
    output(sandbox, "cd /mnt/x; echo x > f; chmod 755 f")
    for _, attempt in ipairs {
      "chmod u+s f",
      "chmod g+s f",
      "perl -e 'sysopen F, q(g), 65, 04755 or exit 1'",
      "echo y >> existing",
    } do
      assert.is_false(succeeds(sandbox, "cd /mnt/x; " .. attempt), attempt)
    end
    assert.equal("./existing\n", host("find . -perm /6000", folder))
  end)

  it("in mode overlay keeps writes in the sandbox, across a stop", function()
    local folder = checkout { ["a.txt"] = "a\n", ["d/b.txt"] = "b\n" }
    local before = host("find . -printf '%p %s %T@\n' | sort", folder)
    local sandbox <close> = mounted(folder, "overlay", "/workspace")
    output(sandbox, "echo more >> a.txt; rm -r d; mkdir d; touch new; git add .; " .. COMMIT .. " -m second")
    sandbox:stop()
    assert.equal("a\nmore\nsecond\n", output(sandbox, "cat a.txt; ls d; git log -1 --format=%s"))
    assert.equal(before, host("find . -printf '%p %s %T@\n' | sort", folder))
    sandbox:destroy()
    assert.is_nil(moonbox.fs.stat(sandbox._folder))
  end)

  it("can be one file, has a source relative to its definition, and works from flags", function()
    local file = harness.definition [[{ backend = moonbox.backend("native", { mounts = {
      { source = "data.txt", mountPoint = "/home/user/.config/a b/data" } } }) }]]
    moonbox.fs.writeFile(file:gsub("sandbox.lua$", "data.txt"), "data\n")
    local flag = harness.folder { f = "flag\n" } .. ":/flag"
    local command = "cat ~/.config/*/data /flag/f; touch ~/.config/beside"
    assert.equal("data\nflag\n", harness.ok { "run", "-f", file, "--mount", flag, "-c", command })
  end)

  it("is refused with a reason where it cannot work", function()
    local folder = harness.folder { f = "" }
    for flags, reason in pairs {
      [{ folder .. "/missing:/x" }] = "no such file or folder",
      [{ "/:/x" }] = "lead out",
      [{ "/dev/null:/x" }] = "lead out",
      [{ folder .. ":/proc/x" }] = "the sandbox's own",
      [{ folder .. ":/usr/no-such-folder" }] = "read%-only folder",
      [{ folder .. "/f:/x:overlay" }] = "needs a folder",
      [{ folder .. "/f:/tmp" }] = "Is a directory",
      [{ folder .. ":/x", folder .. ":/x/" }] = "two things",
      [{ folder .. ":/x:rw", folder .. ":/x/inner" }] = "lacks it",
      [{ os.getenv "MOONBOX_HOME" .. ":/x" }] = "own state",
    } do
      local result =
        harness.cli { "run", "-c", "true", "--mount", flags[1], flags[2] and "--mount=" .. flags[2] }
      assert.equal(125, result.exitCode)
      assert.matches(reason, result.stderr)
    end
    assert.same({ "f" }, require("moonbox.core.fs").list(folder))
    harness.ok { "run", "-c", "true", "--mount", folder .. ":/x" }
  end)

  it("is not redirected by a link in the sandbox's own files", function()
    local sandbox <close> = mounted(harness.folder { f = "f" }, "ro", "/workspace/a/b")
    assert.equal("f", output(sandbox, "cat a/b/f; mv a moved; ln -s /home/user a"))
    sandbox:stop()
    assert.matches("a link in the sandbox's files", harness.failure(sandbox.run, sandbox, "true").message)
  end)

  it("hides sockets and pipes, and opens no device", function()
    local folder = harness.folder { ["d/plain"] = "" }
    local _ <close> = sockets.listen(folder .. "/d", "early.sock")
    host("mkfifo d/pipe; chmod 777 d/*" .. (harness.isRoot and "; mknod -m 666 d/zero c 1 5" or ""), folder)
    local connect = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => shift) or exit 1' "
    local listen = "perl -MIO::Socket::UNIX -e '$s = IO::Socket::UNIX->new(Local => q(/tmp/own), Listen => 1); "
      .. "IO::Socket::UNIX->new(Peer => q(/tmp/own)) or exit 1'"
    host(connect .. "d/early.sock", folder)
    for _, mode in ipairs { "ro", "rw", "overlay" } do
      local sandbox <close> = mounted(folder, mode)
      output(sandbox, "cat /mnt/x/d/plain; " .. listen)
      assert.is_false(succeeds(sandbox, connect .. "/mnt/x/d/early.sock"), mode)
      assert.is_false(succeeds(sandbox, "head -c1 /mnt/x/d/zero"), mode)
      assert.equal(mode == "overlay", succeeds(sandbox, "test -p /mnt/x/d/pipe"), mode)
    end
  end)

  it("refuses a socket that the host makes later, as the kernel allows", function()
    local landlockVersion = tonumber(host "perl -e 'print syscall 444, 0, 0, 1'")
    local folder = harness.folder()
    local sandbox <close> = mounted(folder)
    local _ <close> = sockets.listen(folder, "late.sock")
    local connect = "perl -MIO::Socket::UNIX -e 'IO::Socket::UNIX->new(Peer => shift) or exit 1' "
    host("chmod 777 late.sock; " .. connect .. "late.sock", folder)
    output(sandbox, "test -S /mnt/x/late.sock")
    assert.equal(landlockVersion < 9, succeeds(sandbox, connect .. "/mnt/x/late.sock"))
  end)

  it("never shows MOONBOX_HOME, nor lets it be moved", function()
    local folder = harness.folder { ["a/beside"] = "" }
    local options = { env = { MOONBOX_HOME = folder .. "/a/state" } }
    for _, mode in ipairs { "ro", "rw", "overlay" } do
      local command =
        "ls /x/a /x/a/state; touch /x/a/state/f && echo wrote; perl -e 'print 1 if rename q(/x/a), q(/x/b)'"
      local shown = harness.ok({ "run", "--mount", folder .. ":/x:" .. mode, "-c", command }, options)
      assert.equal("/x/a:\nbeside\nstate\n\n/x/a/state:\n", shown, mode)
    end
  end)
end)

describe("under an rw mount", function()
  it("git works, and leaves no stray file", function()
    local folder = checkout()
    local sandbox <close> = mounted(folder, "rw", "/workspace")
    output(
      sandbox,
      "echo b > b.txt; git add .; " .. COMMIT .. " -m second; git checkout -qb other; git gc -q"
    )
    sandbox:destroy()
    assert.equal("second\n", host("git status --porcelain --ignored; git log -1 --format=%s", folder))
  end)

  it("a checkout's hooks and configuration stay as they are", function()
    local folder =
      checkout { ["tools/hook"] = "", ["husky/pre-push"] = "", ["extra.conf"] = "", ["sub/f"] = "" }
    host(
      "git config include.path ../extra.conf; printf '[core]\nhooksPath = husky\n' > extra.conf; "
        .. "mkdir -p .git/hooks; ln -s ../../tools/hook .git/hooks/pre-commit; git -C sub init -q; rm -rf sub/.git/hooks",
      folder
    )
    local sandbox <close> = mounted(folder, "rw", "/workspace")
    output(sandbox, "touch tools/other sub/f .git/other")
    for _, attempt in ipairs {
      "touch .git/hooks/post-commit",
      "echo x >> .git/config",
      "git config core.pager x",
      "mv .git elsewhere",
      "echo x > tools/hook",
      "mv tools elsewhere",
      "echo x > husky/pre-push",
      "echo x >> extra.conf",
      "mkdir -p sub/.git/hooks && touch sub/.git/hooks/pre-commit",
      "mv sub elsewhere",
    } do
      assert.is_false(succeeds(sandbox, attempt), attempt)
      assert.is_false(succeeds(sandbox, { command = attempt, user = "root" }), attempt)
    end
  end)

  it("an ro mount of .git over it leaves git no way to another configuration", function()
    local folder = checkout()
    local function run(command)
      local mounts =
        { "--mount=" .. folder .. ":/workspace:rw", "--mount=" .. folder .. "/.git:/workspace/.git" }
      return harness.cli { "run", mounts[1], mounts[2], "-c", command }
    end
    assert.equal(" M a.txt\n", run("echo b >> a.txt; git status --porcelain").stdout)
    for _, attempt in ipairs { "echo ../own > .git/commondir", "git add .", "rm .git/HEAD", "mv .git moved" } do
      assert.not_equal(0, run(attempt).exitCode, attempt)
    end
  end)

  it("of a .git alone, as a linked work tree needs, the same holds", function()
    local sandbox <close> = mounted(checkout() .. "/.git", "rw")
    output(sandbox, "touch /mnt/x/other")
    assert.is_false(succeeds(sandbox, "echo x >> /mnt/x/config"))
    assert.is_false(succeeds(sandbox, "touch /mnt/x/hooks/pre-commit"))
  end)

  it("the definition's files, and the sources of its mounts, stay as they are", function()
    local folder = harness.folder {
      ["conf/box.lua"] = [[local moonbox = require "moonbox"
        return moonbox.defineSandbox { backend = moonbox.backend("native", require "lib.options") }]],
      ["conf/lib/options.lua"] = [[return { mounts = { { source = "..", mountPoint = "/workspace", mode = "rw" },
        { source = "../link", mountPoint = "/data" } } }]],
      ["data/f"] = "",
    }
    host("ln -s data link", folder)
    local command = "for c in 'touch conf/other' 'echo >> conf/box.lua' 'rm conf/lib/options.lua' 'mv conf c' "
      .. "'ln -sfn /etc link' 'mv data d' 'touch data/g'; do sh -c \"$c\" 2>/dev/null && echo $c; done; true"
    assert.equal(
      "touch conf/other\ntouch data/g\n",
      harness.ok { "run", "-f", folder .. "/conf/box.lua", "-c", command }
    )
  end)
end)

describe("a volume", function()
  local function definition(name, more)
    local volumes = { { name = name, mountPath = "/data", readOnly = more and more.readOnly } }
    return moonbox.defineSandbox {
      backend = moonbox.backend("native", { volumes = volumes, user = more and more.user }),
    }
  end

  it("is shared, and outlives its sandboxes", function()
    local writer <close> = definition("shared", { user = "root" }):createScoped()
    local reader <close> = definition("shared", { readOnly = true }):createScoped()
    output(writer, "echo one > /data/f")
    assert.equal("one\n", output(reader, "cat /data/f"))
    assert.is_false(succeeds(reader, "touch /data/g"))
    writer:destroy()
    reader:destroy()
    local later <close> = definition("shared"):createScoped()
    assert.equal("one\ntwo\n", output(later, "echo two >> /data/f; cat /data/f"))
  end)

  it("is listed, and removed unless a sandbox runs with it", function()
    local function listed()
      for _, volume in ipairs(moonbox.json.decode(harness.ok { "volume", "ls", "--json" })) do
        if volume.name == "cache" then
          return volume
        end
      end
    end
    local sandbox <close> = definition("cache"):createScoped()
    output(sandbox, "mkdir -p /data/a/b; chmod 0 /data/a")
    assert.same({ sandbox.id }, listed().usedBy)
    assert.matches("in use", harness.cli({ "volume", "rm", "cache" }).stderr)
    sandbox:stop()
    harness.ok { "volume", "rm", "cache" }
    assert.is_nil(listed())
    assert.matches("there is no volume", harness.cli({ "volume", "rm", "cache" }).stderr)
    assert.equal("", output(sandbox, "ls /data"))
  end)

  it("needs a plain name", function()
    for _, bad in ipairs { definition "../trust", definition(("x"):rep(65)) } do
      assert.matches("not a volume's name", harness.failure(bad.createScoped, bad).message)
    end
  end)
end)
