-- These build the commit that is checked out, without any later change.
local Machine = require "spec.support.packages.machine"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

for _, suite in ipairs { "bookworm", "trixie" } do
  describe("a clone on a clean " .. suite, function()
    local machine
    lazy_setup(function()
      machine = Machine.new(suite)
      local origin = machine.root .. "/home/stranger/origin.git"
      Machine.onHost("git", "clone", "--bare", "--depth=1", "file://" .. harness.root, origin)
      machine:asRoot [[
        apt-get update; apt-get install -y --no-install-recommends git sudo
        rm -r /var/lib/apt/lists/*_*
        echo "stranger ALL=NOPASSWD: ALL" >/etc/sudoers.d/stranger
        chown -R stranger: /home/stranger
      ]]
      machine:asUser 'git clone "file://$PWD/origin.git" "my moonbox"'
    end)

    it("runs the README's first example", function()
      assert.equal("hi\n", machine:asUser("cd 'my moonbox'; " .. Machine.firstExample))
    end)

    it("runs the manual's tests, with what scripts/test installs", function()
      local report =
        machine:asUser "cd 'my moonbox'; scripts/test spec/functional/{first_run,manual_blocks,examples}_spec.lua"
      checks.contains(report, " 0 failed")
    end)

    it("installs, and then runs that example without the checkout", function()
      machine:asUser [[
        cd 'my moonbox'; sudo cmake --install build/release; scripts/package ~
        cd; sudo rm -r 'my moonbox'
      ]]
      machine:checkInstallation "/usr/local"
    end)

    it("makes a .deb that installs", function()
      machine:asRoot "rm /usr/local/bin/moonbox; apt-get install -y --no-install-recommends /home/stranger/*.deb"
      machine:checkInstallation "/usr"
    end)

    if suite == "trixie" then -- which has AppArmor 4, as Ubuntu 24.04 does
      it("has AppArmor profiles that compile", function()
        machine:asRoot "cd /tmp; apt-get download apparmor; dpkg-deb -x apparmor_*.deb apparmor"
        local function compile(profile)
          moonbox.fs.writeFile(machine.root .. "/tmp/profile", profile)
          return machine:asUser [[
            cd /tmp/apparmor/etc/apparmor.d
            ../../usr/sbin/apparmor_parser --skip-kernel-load --skip-cache --base . --kernel-features abi/4.0 \
              /tmp/profile 2>&1 && echo compiled || echo refused
          ]]
        end
        local packaged = moonbox.fs.readFile(machine.root .. "/usr/share/moonbox/apparmor/moonbox")
        checks.contains(compile(packaged), "compiled")
        checks.contains(compile((packaged:gsub("userns,", "usersn,"))), "refused")

        local _, fix = require("moonbox.host.obstacles").identify("Permission denied", {
          program = "/opt/my [tools]/moonbox",
          read = function(path)
            return path:find "apparmor_restrict" and "1"
          end,
        })
        checks.contains(compile(fix:match "echo '(.-)'"), "compiled")
      end)
    end
  end)
end
