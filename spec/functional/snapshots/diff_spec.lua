local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local trees = require "spec.support.trees"

local sh = trees.sh

-- What git keeps of a folder.
local TRACKED =
  [[find . -name .git -prune -o -type l -printf '%p -> %l\n' -o -type f -perm -100 -printf '%p x\n' | LC_ALL=C sort
  find . -name .git -prune -o -type f -exec md5sum {} + | LC_ALL=C sort]]

local function apply(folder, patch)
  local result = checks.shell("git apply --whitespace=nowarn", { cwd = folder, stdin = patch })
  assert.equal(0, result.exitCode, result.stderr)
end

for _, provider in ipairs(trees.PROVIDERS) do
  describe("diff on " .. provider, function()
    local function open(files, setUp)
      local folder = harness.folder(files)
      trees.onHost(folder, setUp or "true")
      return trees.define(provider, { workspace = folder }):createScoped(), folder
    end

    it("lists what has changed since the template, or since a snapshot", function()
      local sandbox <close> = open { same = "1", edited = "2", moded = "3", touched = "4", ["old/f"] = "5" }
      assert.same({}, sandbox:diff())
      sh(
        sandbox,
        "printf 9 > edited; chmod +x moded; printf 4 > touched; rm -r old; mkdir new; ln -s x new/l"
      )
      local all = { "M edited", "M moded", "A new", "A new/l", "D old", "D old/f" }
      assert.same(all, trees.lines(sandbox, sandbox:diff()))
      assert.equal("symlink", sandbox:diff()[4].type)

      local snapshot = sandbox:snapshot()
      sh(sandbox, "printf 2 > edited; ln -sf y new/l")
      assert.same({ "M edited", "M new/l" }, trees.lines(sandbox, sandbox:diff(snapshot)))
      sandbox:restore(snapshot)
      local fork = sandbox:fork()
      harness.ok { "gc" }
      assert.same(all, trees.lines(sandbox, sandbox:diff()))
      assert.same(all, trees.lines(fork, fork:diff()))
      fork:destroy()
    end)

    it("gives a patch that takes the host's folder to the sandbox's state", function()
      local sandbox <close>, folder = open(
        { text = "a\nb\nc\n", crlf = "a\r\nb\r\n", open = "no end", gone = "x\n", none = "", ["d/f"] = "1\n" },
        [[git init -q; head -c 50000 /dev/urandom > binary; cp binary gone-binary; cp binary to-text
          ln -s text link; ln -s text to-file; echo > to-link; echo > to-folder; echo x > emptied; echo > tool]]
      )
      assert.equal("", sandbox:diff { patch = true })
      sh(
        sandbox,
        [[sed -i s/b/B/ text crlf; echo . >> open; rm gone gone-binary none to-file to-folder; : > emptied
          printf '\0\1' >> binary; head -c 300 /dev/urandom > new-binary; echo text > to-text
          ln -sf crlf link; echo file > to-file; ln -sf text to-link; mkdir to-folder; echo 1 > to-folder/f
          rm -r d; echo 2 > d; chmod +x tool text; : > empty; mkfifo pipe; printf '\351\n' > latin
          for name in 'a b' 'é' 'q"\' "$(printf 't\tn\nx')" 'end ' -- ; do echo hi > "./$name"; done
          echo changed >> .git/description]]
      )
      local patch = sandbox:diff { patch = true }
      apply(folder, patch)
      assert.equal(sh(sandbox, TRACKED), trees.onHost(folder, TRACKED))
      checks.lacks(patch, ".git/")
    end)

    it("leaves out of a patch what .gitignore names, but not what it has just begun to name", function()
      local sandbox <close>, folder =
        open { [".gitignore"] = "build/\n*.log\n!keep.log\n", generated = "1\n" }
      sh(sandbox, "mkdir build; touch build/o a.log keep.log; rm generated; echo generated >> .gitignore")
      apply(folder, sandbox:diff { patch = true })
      assert.same({ ".gitignore", "keep.log" }, trees.names(folder))
    end)
  end)
end

describe("a patch", function()
  for how, flag in pairs { copy = "--workspace=.", overlay = "--mount=.:/workspace:overlay" } do
    local function edit(folder, command)
      local session = harness.unique "edit"
      harness.ok({ "run", "-s", session, flag, "-c", command }, { cwd = folder })
      return { "diff", "-s", session, "--patch" }
    end

    it("of a checkout's " .. how .. " has the tracked files that .gitignore names", function()
      local folder = harness.folder { [".gitignore"] = "dist/\n", ["dist/a"] = "1\n", ["dist/b"] = "2\n" }
      trees.onHost(folder, "git init -q; git add -f .")
      apply(
        folder,
        harness.ok(edit(folder, "cd dist; echo 3 >> a; rm b; touch junk forced; git add -f forced"))
      )
      assert.equal("a\nforced\n1\n3\n", trees.onHost(folder, "ls dist; cat dist/a"))
    end)

    it("of the " .. how .. " of a folder in a checkout applies there, and at the top", function()
      local top = harness.folder { ["apps/a b/f"] = "1\n" }
      local folder = top .. "/apps/a b"
      trees.onHost(top, "git init -q; git add .")
      local diff = edit(folder, "echo 2 >> f")
      for _, place in ipairs { folder, top } do
        apply(place, harness.ok(diff, { cwd = place }))
        assert.equal("1\n2\n", trees.onHost(folder, "cat f; git checkout -q f"))
      end
    end)
  end

  it("applies after random edits to text and bytes", function()
    math.randomseed(11)
    local alphabets = { { "a\n", "b\n", "\n", "c", " \r\n", "--- x\n" }, { "\0", "\255", "abcdefgh", "\n" } }
    local function random(alphabet, most)
      local parts = {}
      for index = 1, math.random(0, most) do
        parts[index] = alphabet[math.random(#alphabet)]
      end
      return table.concat(parts)
    end
    local files = {}
    for index = 1, 60 do
      files["f" .. index] = random(alphabets[index % 2 + 1], index % 5 == 0 and 40000 or 30)
    end
    local folder = harness.folder(files)
    local sandbox <close> = trees.define("native", { workspace = folder }):createScoped()
    for index = 1, 60 do
      local old = files["f" .. index]
      local cut = math.random(0, #old)
      local inserted = random(alphabets[math.random(2)], 5)
      sandbox:writeFile("f" .. index, old:sub(1, cut) .. inserted .. old:sub(cut + math.random(9)))
    end
    apply(folder, harness.ok { "diff", "--id", sandbox.id, "--patch" })
    assert.equal(sh(sandbox, TRACKED), trees.onHost(folder, TRACKED))
  end)

  it("covers an overlay mount at /workspace", function()
    local folder = harness.folder()
    for _, path in ipairs { "same", "edited", "gone", "old/deep/f", "remade/f", "remade/g", "touched" } do
      require("moonbox").fs.writeFile(folder .. "/" .. path, path .. "\n")
    end
    trees.onHost(folder, "echo '*.o' > .gitignore")
    local mounts = { { source = folder, mountPoint = "/workspace", mode = "overlay" } }
    local sandbox <close> = trees.define("native", {}, { mounts = mounts }):createScoped()
    sh(sandbox, "echo 2 >> edited; rm -r gone old remade; mkdir remade; touch touched")
    local snapshot = sandbox:snapshot()
    sh(sandbox, "echo new > remade/f; echo 3 >> same; touch a.o")
    local since, whole = sandbox:diff(snapshot, { patch = true }), sandbox:diff { patch = true }
    assert.equal(2, select(2, since:gsub("diff %-%-git", "")))
    local expected = sh(sandbox, "find . -name a.o -delete; " .. TRACKED)
    sandbox:stop()
    apply(folder, whole)
    assert.equal(expected, trees.onHost(folder, TRACKED))
  end)

  it("is refused where it would be huge", function()
    local sandbox <close> = trees.define("native"):createScoped()
    sh(sandbox, "truncate -s 1T huge")
    assert.same({ "A huge" }, trees.lines(sandbox, sandbox:diff()))
    checks.contains(harness.failure(sandbox.diff, sandbox, { patch = true }).message, "limit of 1 GiB")
  end)
end)
