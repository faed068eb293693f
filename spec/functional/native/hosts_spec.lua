local checks = require "spec.support.checks"
local harness = require "spec.support.harness"

-- Runs `restriction` as the root of a nested user namespace, and then `text` as an ordinary user there.
local function restricted(restriction, text)
  local asUser = 'exec unshare --map-user=1000 --map-group=1000 bash -c "$TEXT"'
  return checks.shell(restriction .. " && " .. asUser, {
    argv = { "unshare", "-Urm" },
    env = { TEXT = text, MOONBOX_HOME = harness.folder() },
  })
end

local RUN = "$MOONBOX run -- echo ran"

describe("a host that restricts namespaces", function()
  it("is not this one, however nested", function()
    assert.equal("ran\n", restricted("true", RUN).stdout)
  end)

  it("by sysctl gets the setting and its fix, and nothing runs", function()
    local result = checks.shell("echo 0 > /proc/sys/user/max_user_namespaces && " .. RUN, {
      argv = { "unshare", "--map-user=1000", "--map-group=1000", "--keep-caps" },
      env = { MOONBOX_HOME = harness.folder() },
    })
    checks.refused(result, 125, "user.max_user_namespaces")
    assert.equal("", result.stdout)
  end)

  for _, kind in ipairs { "user", "net", "mnt" } do
    it("by a limit on " .. kind .. " namespaces further up is told so", function()
      local limit = ("echo %d > /proc/sys/user/max_%s_namespaces"):format(kind == "user" and 1 or 0, kind)
      local result = restricted(limit, RUN)
      checks.refused(result, 125, "the limit on namespaces is reached", "user.max_*_namespaces")
      assert.equal("", result.stdout)
    end)
  end

  it("by giving root no other ids, as a rootless container does, is told so", function()
    local result =
      checks.shell(RUN, { argv = { "unshare", "-Ur" }, env = { MOONBOX_HOME = harness.folder() } })
    checks.refused(result, 125, "this root lacks the ids", "a user other than root")
  end)

  -- The kernel gives a new /proc while any whole one is mounted, as in a chroot of the host's.
  local MASK = [[findmnt -lnt proc -o TARGET | while read -r proc; do
    mount --bind /dev/null "$proc/uptime" 2>/dev/null || :; done]]

  it("by masking /proc, as Docker does, is told what is missing and what works", function()
    local result = restricted(
      MASK,
      RUN .. '; $MOONBOX run -s s -- echo ran; find "$MOONBOX_HOME" -mindepth 3; $MOONBOX rm -s s'
    )
    checks.contains(result.stderr, "parts of /proc are masked", "systempaths=unconfined", "virtual")
    assert.equal("", result.stdout)
  end)

  it("fails doctor, and still runs local", function()
    local result = restricted(MASK, "$MOONBOX doctor")
    assert.equal(1, result.exitCode)
    checks.contains(result.stdout, "FAIL  provider native: parts of /proc are masked", "ok    provider local")
  end)
end)

describe("a host with no writable cgroup", function()
  it("runs commands, and kills whole trees", function()
    local sleep = checks.uniqueSleep()
    local text = [[$MOONBOX run -s s --timeout 2s -c '(setsid %s &); echo ran; wait; sleep 60'
      echo $?; $MOONBOX run -s s -- pgrep -c sleep; $MOONBOX rm -s s]]
    assert.equal(
      "ran\n124\n0\n",
      restricted("mount -t tmpfs -o ro none /sys/fs/cgroup", text:format(sleep)).stdout
    )
  end)
end)
