local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

for provider, file in pairs(checks.hostProviders()) do
  describe("damaged state on " .. provider, function()
    local session, folder, record
    before_each(function()
      session = checks.session(file)
      session:sh "echo kept > f"
      folder = session:json("inspect").directory
      record = folder .. "/sandbox.json"
    end)

    for name, text in pairs {
      empty = "",
      ["cut short"] = '{ "session": "a',
      zeroed = ("\0"):rep(200),
      ["no object"] = "7",
      ["of a wrong type"] = '{ "ports": "80" }',
      missing = false,
    } do
      it("names a record that is " .. name .. ", keeps the files, and can be mended", function()
        if text then
          moonbox.fs.writeFile(record, text)
        else
          os.remove(record)
        end
        checks.refused(session:cli("run", "-c", "true"), 125, record, "its files are safe")
        harness.ok { "gc" }
        checks.contains(harness.ok({ "ls" }):match("[^\n]*" .. folder:sub(-20) .. "[^\n]*"), "damaged")
        moonbox.fs.writeFile(record, "{}")
        assert.equal("kept\n", session:sh "cat f")
      end)
    end

    it("can be removed, with its processes", function()
      local sleep = checks.uniqueSleep()
      session:detach(sleep)
      moonbox.fs.writeFile(record, "")
      session:ok "rm"
      assert.is_nil(moonbox.fs.stat(folder))
      assert.same({}, checks.processesWith(sleep))
    end)

    it("leaves a record from a newer moonbox alone", function()
      moonbox.fs.writeFile(record, '{ "format": 999 }')
      checks.refused(session:cli("run", "-c", "true"), 125, "format 999", "newer moonbox")
      assert.equal('{ "format": 999 }', moonbox.fs.readFile(record))
    end)

    it("does without its socket and its job records", function()
      session:ok "stop"
      checks.shell(("rm -rf %s/jobs %s/*.sock"):format(folder, folder))
      assert.equal("kept\n", session:sh "cat f")
    end)

    it("runs no second guest when the socket of a live one is deleted", function()
      local sleep = checks.uniqueSleep()
      session:detach(sleep)
      local first = require("moonbox.core.child").holderOf(folder .. "/jobs")
      os.remove(folder .. "/guest.sock")
      assert.equal("kept\n", session:sh "cat f")
      require("moonbox.tasks").within(20000, "waiting for the first guest to end", function()
        first:wait()
      end)
      session:ok "stop"
      assert.equal("stopped", session:json("inspect").state)
      assert.same({}, checks.processesWith(sleep))
    end)
  end)
end

describe("a full disk", function()
  -- Runs bash with its state on a 1 MiB tmpfs, in namespaces of its own. `fill` and `free` work the disk.
  local function onSmallDisk(text)
    local disk = harness.folder()
    local prelude = [[
      mount -t tmpfs -o size=1m tmpfs "$DISK" || exit
      fill() { cat /dev/zero > "$DISK/filler" 2>/dev/null; }
      free() { rm "$DISK/filler"; }
      moonbox() { "${AS_USER[@]}" "$MOONBOX" "$@"; }
      trap 'moonbox rm -s s 2>/dev/null' EXIT
    ]]
    local asUser = harness.isRoot and "" or "AS_USER=(unshare --map-user=1000 --map-group=1000)\n"
    local result = checks.shell(asUser .. prelude .. text, {
      argv = { "unshare", harness.isRoot and "-m" or "-Urm" },
      env = { DISK = disk, MOONBOX_HOME = disk .. "/state" },
      cwd = harness.folder { large = ("x"):rep(2 << 20) },
    })
    return result, disk
  end

  it("fails a creation with the cause and the place, and the next one works", function()
    local result, disk = onSmallDisk [[
      fill; moonbox run -s s -c 'echo ran'; echo $?; moonbox ls --json
      free; moonbox run -s s -c 'echo ran']]
    assert.equal("125\n[]\nran\n", result.stdout)
    checks.contains(result.stderr, "No space left on device", disk .. "/state/sandboxes")
  end)

  it("fails a write into the sandbox, and keeps the old file with no debris", function()
    local result = onSmallDisk [[
      moonbox run -s s -c 'echo old > f'; moonbox cp -s s large :f; echo $?; moonbox run -s s -c 'ls -A; cat f']]
    assert.equal("1\nf\nold\n", result.stdout)
    checks.contains(result.stderr, "/workspace/f", "No space left on device")
  end)

  it("fails a copy out of the sandbox, and keeps the old file with no debris", function()
    local result, disk = onSmallDisk [[
      moonbox run -s s -c 'truncate -s 2M f'; echo old > "$DISK/f"
      moonbox cp -s s :f "$DISK/f"; echo $?; ls -A "$DISK"; cat "$DISK/f"]]
    assert.equal("1\nf\nstate\nold\n", result.stdout)
    checks.contains(result.stderr, disk .. "/f", "No space left on device")
  end)

  it("still lets a sandbox start, stream, report a status, stop and go", function()
    local result = onSmallDisk [[
      moonbox run -s s -c 'echo kept > f'; moonbox stop -s s; fill
      moonbox run -s s -c 'cat f'; moonbox run -s s -c 'head -c 3M /dev/zero' | wc -c
      id=$(moonbox run -s s -d -c 'echo said; exit 4'); moonbox wait -s s "$id"; echo $?; moonbox logs -s s "$id"
      moonbox stop -s s && moonbox rm -s s && moonbox ls --json]]
    assert.same({ "kept\n3145728\n4\nsaid\n[]\n", "" }, { result.stdout, result.stderr })
  end)

  it("leaves a marked gap in a journal", function()
    local result = onSmallDisk [[
      id=$(moonbox run -s s -d -c 'head -c 3M /dev/zero'); moonbox wait -s s "$id"; moonbox logs -s s "$id" | wc -c]]
    assert.equal(
      3 << 20,
      tonumber(result.stdout) + tonumber(result.stderr:match "(%d+) bytes of stdout dropped")
    )
  end)
end)
