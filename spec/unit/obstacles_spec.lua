local checks = require "spec.support.checks"
local obstacles = require "moonbox.host.obstacles"

local APPARMOR = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"
local NO_NAMESPACES = "cannot make namespaces: Operation not permitted"

local function identify(message, files, isRoot, program)
  return obstacles.identify(message, {
    read = function(path)
      return files[path]
    end,
    isRoot = isRoot or false,
    program = program or "/opt/my tools/moonbox",
  })
end

describe("the obstacle to a native sandbox", function()
  it("is AppArmor at whichever step it refuses, with a profile for this one program", function()
    for _, message in ipairs {
      "cannot make namespaces: Permission denied",
      "cannot map ids in the user namespace: Operation not permitted",
      "cannot start the loopback interface: Operation not permitted",
    } do
      local cause, fix = identify(message, { [APPARMOR] = "1\n" })
      checks.contains(cause, "AppArmor")
      checks.contains(fix, '"/opt/my tools/moonbox"', "userns,", "apparmor_parser -r")
      checks.lacks(fix, "sysctl")
    end
  end)

  it("is mended by the profile that a package brings, where that covers the program", function()
    local profile = "/usr/share/moonbox/apparmor/moonbox"
    local function fix(files, program)
      return select(2, identify(NO_NAMESPACES, files, false, program))
    end
    local packaged = { [APPARMOR] = "1\n", [profile] = "abi" }
    checks.contains(fix(packaged, "/usr/bin/moonbox"), profile .. " /etc/apparmor.d/moonbox\n")
    checks.contains(
      fix(packaged, "/opt/[a]*/moonbox"),
      '"/opt/\\[a\\]\\*/moonbox"',
      "/etc/apparmor.d/moonbox-"
    )
    checks.lacks(fix({ [APPARMOR] = "1\n" }, "/usr/bin/moonbox"), profile)
  end)

  it("is not AppArmor where that is off, for root, or for another kind of failure", function()
    assert.is_nil(identify(NO_NAMESPACES, { [APPARMOR] = "0\n" }))
    assert.is_nil(identify(NO_NAMESPACES, { [APPARMOR] = "1\n" }, true))
    assert.is_nil(identify("cannot set up /etc: No space left on device", { [APPARMOR] = "1\n" }))
  end)

  it("is Docker's filter in a default container, whatever the host's AppArmor says", function()
    local files =
      { ["/.dockerenv"] = "", [APPARMOR] = "1\n", ["/proc/self/status"] = "Name:\tx\nSeccomp:\t2\n" }
    local cause, fix = identify(NO_NAMESPACES, files)
    checks.contains(cause, "seccomp")
    checks.contains(fix, "seccomp=unconfined", "virtual")
  end)

  it("is a sysctl, by name", function()
    local _, fix = identify(NO_NAMESPACES, { ["/proc/sys/kernel/unprivileged_userns_clone"] = "0\n" })
    checks.contains(fix, "kernel.unprivileged_userns_clone=1")
  end)

  it("is an old kernel where a call is missing", function()
    checks.contains(select(2, identify("cannot mount /usr: Function not implemented", {})), "Linux 5.15")
  end)
end)
