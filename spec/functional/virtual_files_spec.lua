-- What the file utilities do where GNU's give no model: between mounts, and at their limits.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function sandboxWith(mode, files)
  local mounts = { { source = harness.folder(files), mountPoint = "/mnt/x", mode = mode } }
  return moonbox.defineSandbox({ backend = moonbox.backend("virtual", { mounts = mounts }) }):createScoped()
end

local function output(sandbox, script)
  return sandbox:run("exec 2>&1; " .. script).stdout
end

describe("the virtual sandbox's file utilities", function()
  for _, mode in ipairs { "rw", "overlay" } do
    it("move a tree into and out of a mount in mode " .. mode, function()
      local sandbox <close> = sandboxWith(mode, { ["old/f"] = "kept\n" })
      local script = [[
        mkdir -p t/sub; echo data >t/sub/f; ln t/sub/f t/hard; ln -s sub/f t/soft; chmod 750 t/sub/f
        touch -d @1000 t/sub/f t/sub
        mv t /mnt/x && mv /mnt/x/old /mnt/x/renamed && ls -A . /mnt/x && mv /mnt/x/* . && ls -A /mnt/x
        cat t/soft renamed/f; stat -c '%a %h %Y' t/hard; stat -c %Y t/sub
      ]]
      assert.equal(".:\n\n/mnt/x:\nrenamed\nt\ndata\nkept\n750 2 1000\n1000\n", output(sandbox, script))
    end)
  end

  it("keep the source and the target when a move between mounts fails", function()
    local sandbox <close> = sandboxWith("rw", { ["t/other"] = "theirs\n" })
    local script = "mkdir t; echo ours >t/f; mv t /mnt/x; echo $?; ls -A /mnt/x; cat t/f /mnt/x/t/*"
    local expected = "mv: cannot move 't' to '/mnt/x/t': Directory not empty\n1\nt\nours\ntheirs\n"
    assert.equal(expected, output(sandbox, script))
  end)

  it("lose nothing in a move to or from a read-only mount", function()
    local sandbox <close> = sandboxWith("ro", { f = "theirs\n" })
    local script =
      "exec 2>/dev/null; echo ours >g; mv g /mnt/x; echo $?; mv /mnt/x/f .; echo $?; cat g /mnt/x/f"
    assert.equal("1\n1\nours\ntheirs\n", output(sandbox, script))
  end)

  it("copy nothing of a folder into itself", function()
    local sandbox <close> = sandboxWith("overlay", { ["d/f"] = "data\n" })
    local script =
      "cd /mnt/x; exec 2>/dev/null; cp -r d d/copy; cp d/f d/../d/f; cp -r d e; find * | sort; cat d/f"
    assert.equal("d\nd/f\ne\ne/f\ndata\n", output(sandbox, script))
  end)

  it("rename a file in a patch only onto a free name", function()
    local sandbox <close> = sandboxWith "ro"
    local script = [[
      echo first >a; echo second >b
      try() { printf "diff --git a/a b/$1\nrename from a\nrename to $1\n" | patch -p1 >/dev/null; echo $? * $(cat *); }
      try b; try c
    ]]
    assert.equal("1 a b first second\n0 b c second first\n", output(sandbox, script))
  end)

  it("refuse a time zone that has no file", function()
    local sandbox <close> = sandboxWith "ro"
    assert.matches(
      "^date: TZ names an unknown time zone: .*Asia/Nowhere.*\n1\n$",
      output(sandbox, "TZ=Asia/Nowhere date; echo $?")
    )
    assert.equal("09 JST\n", output(sandbox, "TZ=JST-9 date -d @0 '+%H %Z'"))
  end)

  it("patch nothing outside the working folder, and nothing from a hunk that outruns its header", function()
    local sandbox <close> = sandboxWith "ro"
    local script = [[
      mkdir d; echo old | tee f >d/f; cd d
      try() { printf -- "--- $1\n+++ $1\n@@ -1 +1 @@\n-old\n+new\n$2" | patch -p0 &>/dev/null; echo $? $(cat f ../f); }
      try ../f; try f '+more\n'; try f
    ]]
    assert.equal("1 old old\n2 old old\n0 new old\n", output(sandbox, script))
  end)
end)
