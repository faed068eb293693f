local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

-- Prints each call's errno. The arguments are such that a kernel that is reached does nothing.
local PROBE = [[
import ctypes, errno, socket, termios
libc, names = ctypes.CDLL(None, use_errno=True), ctypes.CDLL("libseccomp.so.2")
def show(name, number, *arguments):
    failed = libc.syscall(*(ctypes.c_long(value) for value in (number, *arguments))) < 0
    print(name, errno.errorcode[ctypes.get_errno()] if failed else "ok")
def call(name, *arguments):
    show(name, names.seccomp_syscall_resolve_name(name.encode()), *arguments)
call("bpf", 9999, 0, 0)
call("io_uring_setup", 0, 0)
call("keyctl", 9999, 0, 0, 0, 0)
call("perf_event_open", 0, 0, 0, 0, 1 << 30)
call("userfaultfd", 1 | 1 << 30)
call("socket", socket.AF_PACKET, 9999, 0)
call("ioctl", -1, termios.TIOCSTI, 0)
show("mseal", 462, 0, 0, 1)
call("getppid")
]]

local REFUSED = {
  bpf = "EPERM",
  io_uring_setup = "ENOSYS",
  keyctl = "EPERM",
  perf_event_open = "EPERM",
  userfaultfd = "EPERM",
  socket = "EAFNOSUPPORT",
  ioctl = "EPERM",
  mseal = "ENOSYS",
  getppid = "ok",
}

-- getpid as a 32-bit program makes it: mov eax, 20; int 0x80; ret
local OLD_CALL = [[
import ctypes, mmap
code = mmap.mmap(-1, 4096, prot=7)
code.write(bytes.fromhex("b814000000cd80c3"))
ctypes.CFUNCTYPE(ctypes.c_int)(ctypes.addressof(ctypes.c_char.from_buffer(code)))()
]]

local SIGSYS = 31

local function errnosIn(result)
  assert.equal(0, result.exitCode, result.stderr)
  local errnos = {}
  for name, errno in result.stdout:gmatch "(%S+) (%S+)" do
    errnos[name] = errno
  end
  return errnos
end

describe("a native sandbox's filter", function()
  for _, user in ipairs { "user", "root" } do
    it("answers its " .. user .. " in the kernel's place", function()
      local sandbox <close> = moonbox.defineSandbox():createScoped()
      assert.same(REFUSED, errnosIn(sandbox:run { argv = { "python3", "-c", PROBE }, user = user }))
    end)
  end

  -- A kernel that lacks or forbids one of the other calls answers as the filter does.
  it("is the reason for those answers", function()
    local outside = errnosIn(moonbox.process.run { argv = { "python3", "-c", PROBE } })
    assert.same({ "EINVAL", "EBADF" }, { outside.socket, outside.ioctl })
  end)

  if require("moonbox.extension.archive").architecture == "amd64" then
    it("ends a process that makes a 32-bit call", function()
      local sandbox <close> = moonbox.defineSandbox():createScoped()
      local argv = { "prlimit", "--core=0", "python3", "-c", OLD_CALL }
      local outside = moonbox.process.run { argv = argv }
      assert.not_equal(SIGSYS, outside.signal)
      assert.equal(outside.signal or SIGSYS, sandbox:run({ argv = argv }).signal) -- a kernel may lack them
    end)
  end
end)

describe("a native sandbox's view of the host", function()
  it("has no /opt, and nothing of /var", function()
    assert.equal("/var:\ntmp\n", harness.cli({ "run", "--", "ls", "/opt", "/var" }).stdout)
    checks.contains(checks.shell("ls /var").stdout, "lib")
  end)

  it("leaves out a home and a state folder that lie under /usr", function()
    local folder = harness.folder { ["home/f"] = "home\n", ["state/f"] = "state\n", ["other/f"] = "other\n" }
    local command = ([[chmod -R a+rX %s; mount --bind %s /usr/local
      HOME=/usr/local/home MOONBOX_HOME=/usr/local/state $MOONBOX run -c 'cat /usr/local/*/f']]):format(
      folder,
      folder
    )
    local argv = harness.isRoot and { "unshare", "-m" } or { "unshare", "-cm", "--keep-caps" }
    local result = checks.shell(command, { argv = argv })
    assert.equal("other\n", result.stdout, result.stderr)
  end)
end)
