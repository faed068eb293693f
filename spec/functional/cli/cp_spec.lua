local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local DESCRIBE = [[find . -mindepth 1 -printf '%P|%y|%m|%l\n' -type f -printf '%P|%s|%Ts\n' | LC_ALL=C sort]]

local function onHost(folder, text)
  local result = checks.shell(text, { cwd = folder })
  assert(result.exitCode == 0, result.stderr)
  return result.stdout
end

for provider, file in pairs(checks.hostProviders()) do
  describe("cp on " .. provider, function()
    local session, host
    local function cp(from, to)
      return harness.cli(session:arguments("cp", "--", from, to), { cwd = host })
    end
    local function copied(from, to)
      local result = cp(from, to)
      assert.same({ 0, "", "" }, { result.exitCode, result.stdout, result.stderr })
    end

    before_each(function()
      session, host = checks.session(file), harness.folder { f = "file", ["d/a"] = "a", ["d/sub/b"] = "b" }
    end)

    it("takes - for stdin and stdout", function()
      harness.ok(session:arguments("cp", "-", ":new/piped"), { stdin = "a\0b", cwd = host })
      assert.equal("a\0b", cp(":new/piped", "-").stdout)
      harness.ok(session:arguments("cp", "/dev/stdin", ":new/piped"), { stdin = "c" })
      assert.equal("c", session:sh "cat new/piped")
    end)

    it("takes ~ for the user's home", function()
      local name = harness.unique "copied"
      copied("f", ":~/" .. name)
      assert.equal("file", session:sh("cat ~/" .. name))
    end)

    it("carries a tree both ways with its modes, times, links and odd names", function()
      onHost(
        host .. "/d",
        [[
        set -e
        printf "$(printf '\\x%x' {0..255})" > bytes; : > empty; mkdir hollow locked
        for name in 'a b' $'new\nline' -rf '$(id)' '*' $'\xff\xfe' é .hidden "$(printf %0255d 0)"; do echo x > "./$name"; done
        ln -s a relative; ln -s /nowhere dangling; ln -s sub folder; ln -s loop loop
        echo x > locked/inside; chmod 555 locked; chmod 750 bytes; chmod 400 a; touch -d 2001-02-03 empty
        mkdir many; touch many/{1..600}]]
      )
      copied("d", ":there")
      copied(":there", "back")
      local expected = onHost(host .. "/d", DESCRIBE)
      assert.equal(expected, session:sh("cd there; " .. DESCRIBE))
      assert.equal(expected, onHost(host .. "/back", DESCRIBE))
      onHost(host, "diff -r --no-dereference d back")
    end)

    for _, case in ipairs {
      { "f", "g", "g" },
      { "f", "old", "old/f old/kept" },
      { "f", "new/", "new/f" },
      { "f", "new/deep/g", "new/deep/g" },
      { "f", ".", "f" },
      { "d", "new", "new/a new/sub/b" },
      { "d/", "new/", "new/a new/sub/b" },
      { "d", "old", "old/d/a old/d/sub/b old/kept" },
      { "d/", "old/", "old/d/a old/d/sub/b old/kept" },
      { "d/.", "old", "old/a old/kept old/sub/b" },
      { "d/.", "new", "new/a new/sub/b" },
      { "d/sub/..", "old", "old/a old/kept old/sub/b" },
    } do
      it(("puts %s at %s as cp -R does, both ways"):format(case[1], case[2]), function()
        local prepare = case[2]:find "old" and "mkdir old; touch old/kept" or ":"
        local list = "find . -type f -printf '%P\\n' | sort | xargs"
        session:sh(prepare)
        copied(case[1], ":" .. case[2])
        assert.equal(case[3] .. "\n", session:sh(list))

        session:sh "rm -rf ./*"
        copied(".", ":")
        host = harness.folder()
        onHost(host, prepare)
        copied(":" .. case[1], case[2])
        assert.equal(case[3] .. "\n", onHost(host, list))
      end)
    end

    it("replaces files, and never a folder by a file or a file by a folder", function()
      session:sh "echo old > f; echo mine > plain; mkdir -p box/f"
      copied("f", ":f")
      checks.refused(cp("d", ":plain"), 1, "cannot replace the file")
      checks.refused(cp("f", ":box"), 1, "box/f", "Is a directory")
      assert.equal("filemine\n", session:sh "cat f plain")
      checks.refused(cp(":box", "f"), 1, "cannot replace the file")
      assert.equal("file", moonbox.fs.readFile(host .. "/f"))
    end)

    it("names a missing source, and makes nothing for it", function()
      checks.refused(cp("absent", ":new/x"), 1, host .. "/absent")
      checks.refused(cp(":absent", "new/x"), 1, "workspace/absent")
      assert.is_nil(moonbox.fs.stat(host .. "/new"))
    end)

    it("refuses an empty source", function()
      checks.refused(cp("", ":x"), 2, "empty")
    end)

    it("copies the rest, and fails, where a tree holds a pipe", function()
      session:sh "mkdir t; mkfifo t/pipe; echo x > t/x"
      checks.refused(cp(":t", "t"), 1, "t/pipe is not copied")
      assert.equal("x\n", onHost(host, "ls t"))
    end)

    it("never brings out a set-user-id file", function()
      session:sh "echo x > s; chmod 6755 s"
      copied(":s", "s")
      assert.equal("755\n", onHost(host, "stat -c %a s"))
    end)

    it("writes to a pipe or a device that is named, and leaves it in place", function()
      session:sh "echo contents > f"
      local command = "$MOONBOX cp " .. session:words() .. " :f "
      assert.equal("contents\n", onHost(host, command .. "/dev/fd/1 | cat"))
      assert.equal("a\ncontents\n", onHost(host, "{ echo a; " .. command .. "/dev/fd/1; } > out; cat out"))
      assert.equal("contents\n", onHost(host, "mkfifo p; " .. command .. "p & cat p; test -p p"))
    end)
  end)
end

describe("cp of a large file", function()
  local PEAK_KIB = [[
import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)]]

  local function peakKiB(session, ...)
    local argv = { "python3", "-c", PEAK_KIB, harness.program, table.unpack(session:arguments("cp", ...)) }
    return tonumber(moonbox.process.run({ argv = argv }).stdout)
  end

  it("takes flat memory, in and out", function()
    local session, host = checks.session(harness.definition "{}"), harness.folder()
    onHost(host, "printf HEAD > large; truncate -s 128M large; printf TAIL >> large")
    local peak =
      math.max(peakKiB(session, host .. "/large", ":large"), peakKiB(session, ":large", host .. "/back"))
    onHost(host, "cmp large back && rm large back")
    session:ok "rm"
    -- AddressSanitizer holds on to freed memory.
    assert.is_true(harness.isSanitized or peak < 32 << 10, peak .. " KiB")
  end)

  it("leaves the old file and no debris when its caller is killed on the way in", function()
    local session = checks.session(harness.definition "{}")
    local sandbox <close> = moonbox.load(session.file):session(session.name)
    sandbox:writeFile("f", "old")
    local caller <close> = session:start("cp", "-", ":f")
    caller:write(("x"):rep(4 << 20))
    harness.eventually(function()
      return #sandbox:listDir "." > 1
    end, "the copy to begin")
    caller:kill()
    harness.eventually(function()
      return #sandbox:listDir "." == 1
    end, "the partial file to go")
    assert.equal("old", sandbox:readFile "f")
  end)
end)

describe("links that a native sandbox makes to the host", function()
  it("lead no operation outside", function()
    local outside = harness.folder { secret = "host", ["folder/inner"] = "host" }
    local before = onHost(outside, DESCRIBE)
    local session = checks.session(harness.definition "{}")
    local host = harness.folder { payload = "payload" }
    session:sh(("mkdir t; ln -s %s/{secret,missing,folder} t"):format(outside))

    local sandbox = moonbox.load(session.file):session(session.name)
    for _, path in ipairs { "t/secret", "t/missing", "t/folder/inner" } do
      assert.is_nil(sandbox:readFile(path))
      assert.is_nil(sandbox:stat(path))
      checks.refused(session:cli("cp", ":" .. path, host .. "/got"), 1, "there is no file")
      pcall(sandbox.writeFile, sandbox, path, "changed")
      pcall(sandbox.makeDir, sandbox, path .. "/made")
      pcall(sandbox.rename, sandbox, path .. "/.", "moved")
      session:cli("cp", host .. "/payload", ":" .. path)
    end
    assert.equal("not_found", harness.failure(sandbox.listDir, sandbox, "t/folder").code)
    pcall(sandbox.removePath, sandbox, "t/folder/inner")

    -- The links come out as links; a second copy then has files and folders in their places.
    session:sh(("rm -rf t; mkdir t; ln -s %s/{secret,missing,folder} t"):format(outside))
    session:ok("cp", ":t", host)
    assert.equal("host", moonbox.fs.readFile(host .. "/t/secret"))
    session:sh "cp -a t links; rm t/*; mkdir t/folder; echo new | tee t/secret t/missing t/folder/inner"
    session:ok("cp", ":t/missing", host .. "/t/missing")
    session:ok("cp", ":t", host)
    assert.equal("new\nnew\nnew\n", onHost(host, "cat t/secret t/missing t/folder/inner"))

    session:ok "rm"
    assert.equal(before, onHost(outside, DESCRIBE))
    assert.equal("hosthost", onHost(outside, "cat secret folder/inner"))
  end)
end)
