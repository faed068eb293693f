local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local session = checks.session(harness.definition "{}")

-- Serves loopback, a path and an abstract name, and prints its port.
local LISTENER = [[
import socket, sys
held = [socket.create_server(("127.0.0.1", 0))]
for address in (sys.argv[1], "\0" + sys.argv[1]):
    held.append(socket.create_server(address, family=socket.AF_UNIX))
print(held[0].getsockname()[1], flush=True)
sys.stdin.read()
]]

local CALLER = [[
import socket, sys
for family, address in ((socket.AF_UNIX, sys.argv[1]), (socket.AF_UNIX, "\0" + sys.argv[1]),
                        (socket.AF_INET, ("127.0.0.1", int(sys.argv[2])))):
    print("no" if socket.socket(family).connect_ex(address) else "yes", end=" ")
]]

for _, user in ipairs { "user", "root" } do
  describe("a native sandbox, to its " .. user .. ",", function()
    local function inside(text)
      return session:cli("run", "-u", user, "-c", text)
    end

    it("shows none of the host's homes, state or temporary files", function()
      local paths =
        { os.getenv "HOME", os.getenv "MOONBOX_HOME", harness.scratch, harness.root .. "/README.md" }
      assert.equal("user\n", inside("ls -A /home").stdout)
      for _, path in ipairs(paths) do
        assert.equal(1, inside("test -e " .. path).exitCode, path)
      end
      assert.equal(0, inside("test -e /usr/bin/env").exitCode)
    end)

    it("shows none of the host's environment", function()
      local text = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline; true"
      local fresh = { "run", "-u", user, "-e", "GIVEN=passed-on", "-c", text }
      local printed = harness.ok(fresh, { env = { HOST_ONLY = "kept-outside" } })
      checks.contains(printed, "passed-on")
      checks.lacks(printed, "kept-outside")
      checks.lacks(printed, harness.scratch)
    end)

    it("shows none of the host's processes, and has its own namespaces", function()
      local sleep = checks.uniqueSleep()
      local outside <close> = moonbox.process.spawn { command = "exec " .. sleep }
      checks.awaitRunning(sleep)
      local listed = inside("ps -e -o args").stdout
      outside:kill()
      checks.contains(listed, "ps -e")
      checks.lacks(listed, sleep)
      local text = "cd /proc/self/ns; readlink user mnt pid ipc uts cgroup net"
      local own, count = inside(text).stdout, 0
      for namespace in checks.shell(text).stdout:gmatch "%S+" do
        checks.lacks(own, namespace)
        count = count + 1
      end
      assert.same({ 7, 7 }, { count, select(2, own:gsub("\n", "")) })
    end)

    it("has a made-up /etc", function()
      assert.equal("root user nobody\n", inside("cut -d: -f1 /etc/passwd | xargs").stdout)
      local secrets =
        "/etc/{shadow,gshadow,sudoers,ssh,ssl/private,machine-id,environment,apt/auth.conf.d,pip.conf}"
      assert.equal("/etc/hosts\n", inside("ls -d /etc/hosts " .. secrets).stdout)
    end)

    it("reaches no socket of the host, and has only its own loopback", function()
      local path = harness.folder() .. "/s"
      local server <close> = moonbox.process.spawn { argv = { "python3", "-c", LISTENER, path } }
      local port = checks.readUntil(server, "\n"):match "%d+"
      assert.equal(
        "yes yes yes ",
        moonbox.process.run({ argv = { "python3", "-c", CALLER, path, port } }).stdout
      )
      assert.equal("no no no ", session:ok("run", "-u", user, "--", "python3", "-c", CALLER, path, port))
      assert.equal("", inside("awk 'NR > 1 && $1 != \"lo\"' /proc/net/route").stdout)
    end)

    it("has a read-only system", function()
      for _, folder in ipairs { "/", "/usr", "/usr/bin", "/etc", "/dev", "/home" } do
        checks.contains(inside("touch " .. folder .. "/moonbox-spec").stderr, "Read-only file system")
      end
      local writable = inside([[awk '$4 ~ /^rw/ { print $2 }' /proc/mounts | sort | xargs]]).stdout
      assert.equal("/dev/pts /dev/shm /home/user /proc /root /tmp /workspace\n", writable)
      assert.equal(0, inside("touch /tmp/$USER /dev/shm/$USER ~/f /workspace/$USER").exitCode)
    end)

    it("runs under seccomp with no new privileges and no way to mount", function()
      local status = inside("cat /proc/self/status").stdout
      checks.contains(status, "NoNewPrivs:\t1", "Seccomp:\t2")
      local CAP_SYS_ADMIN = 21
      assert.equal(0, tonumber(status:match "CapBnd:\t(%x+)", 16) >> CAP_SYS_ADMIN & 1)
      assert.equal(user == "user", tonumber(status:match "CapEff:\t(%x+)", 16) == 0)
      checks.contains(inside("unshare -U true").stderr, "Operation not permitted")
      assert.equal(0, checks.shell("unshare -U true").exitCode)
      assert.not_equal(0, inside("mount -t tmpfs none /tmp").exitCode)
    end)

    it("hands over no descriptor of the caller", function()
      local private = harness.folder { f = "private" } .. "/f"
      local text = ("$MOONBOX run -u %s -c 'ls /proc/$$/fd | xargs; readlink /proc/$$/fd/0; :' <%s 7<%s"):format(
        user,
        private,
        private
      )
      local descriptors, input = checks.shell(text).stdout:match "(.-)\n(.*)"
      checks.lacks(descriptors, "7")
      assert.matches("^pipe:", input)
      assert.equal("0\n1\n2\n", inside("ls /proc/$$/fd; :").stdout)
    end)

    it("has a first process that it can neither end nor read", function()
      local id = session:detach "sleep 600"
      inside "kill -TERM 1; kill -STOP 1; kill -KILL 1"
      checks.contains(inside("readlink -v /proc/1/fd/3").stderr, "Permission denied")
      local jobs = session:json "ps"
      assert.same({ id, "running" }, { jobs[#jobs].id, jobs[#jobs].state })
    end)
  end)
end

describe("a native sandbox", function()
  it("runs commands as user, or as root on request", function()
    local text = "echo $(id -un) $(id -u) $USER $HOME $(hostname) $PWD"
    assert.equal("user 1000 user /home/user sandbox /workspace\n", session:sh(text))
    assert.equal("root 0 root /root sandbox /workspace\n", session:ok("run", "--user", "root", "-c", text))
    local asRoot = harness.definition '{ backend = moonbox.backend("native", { user = "root" }) }'
    assert.equal("0\n", harness.ok { "run", "-f", asRoot, "--", "id", "-u" })
    assert.equal("1000\n", harness.ok { "run", "-f", asRoot, "-u", "user", "--", "id", "-u" })
  end)

  it("keeps /workspace, its home and /tmp, to itself", function()
    session:sh "echo 1 > /workspace/kept; echo 2 > ~/kept; echo 3 > /tmp/kept"
    session:ok "stop"
    local read = "cat /workspace/kept ~/kept /tmp/kept"
    assert.equal("1\n2\n3\n", session:sh(read))
    assert.equal("", checks.session(session.file):cli("run", "-c", read).stdout)
  end)

  it("never has the ids of the host's root", function()
    session:ok("run", "-u", "root", "--", "touch", "by-root")
    local owner = moonbox.fs.stat(session:json("inspect").directory .. "/workspace/by-root")
    assert.is_true(owner.uid ~= 0 and owner.gid ~= 0)
    assert.equal("nobody\n", session:ok("run", "-u", "root", "--", "stat", "-c", "%U", "/usr/bin/env"))
    if harness.isRoot then
      assert.equal(2, checks.shell("getent passwd " .. owner.uid).exitCode)
      assert.equal("0\n", session:ok("run", "-u", "root", "--", "id", "-G"))
    end
  end)

  it("works whatever the caller's umask and ignored signals", function()
    local result =
      checks.shell [[umask 077; trap '' INT PIPE; $MOONBOX run -c 'umask; grep SigIgn /proc/self/status']]
    assert.matches("^0022\nSigIgn:\t%x+0000000\n$", result.stdout)
  end)
end)
