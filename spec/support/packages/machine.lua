-- A clean Debian in a folder, with one ordinary account.
local assert = require "luassert"
local harness = require "spec.support.harness"
local manual = require "spec.support.manual.blocks"
local moonbox = require "moonbox"

local Machine = {}
Machine.__index = Machine

Machine.hostSuite = moonbox.fs.readFile("/etc/os-release"):match "VERSION_CODENAME=(%w+)"

function Machine.onHost(...)
  local result = moonbox.process.run { argv = { ... }, cwd = harness.root }
  assert(result.exitCode == 0, result.stdout:sub(-4000) .. result.stderr:sub(-8000))
  return result.stdout
end

function Machine.new(suite)
  local machine = setmetatable({ root = harness.folder() .. "/root" }, Machine)
  Machine.onHost("debootstrap", "--variant=minbase", suite, machine.root)
  machine:asRoot 'echo "127.0.0.1 localhost $HOSTNAME" >/etc/hosts; useradd --create-home stranger'
  return machine
end

function Machine:enter(...)
  local script = harness.root .. "/spec/support/packages/enter.sh"
  return Machine.onHost("unshare", "--mount", "--pid", "--kill-child", "bash", script, self.root, ...)
end

function Machine:asRoot(text)
  return self:enter("bash", "-euc", text)
end

function Machine:asUser(text)
  return self:enter("su", "--login", "stranger", "--shell", "/bin/bash", "-c", "set -eu\n" .. text)
end

Machine.firstExample = manual.blocks("README.md")[1].text:match "scripts/run [^\n]*"

-- Runs the README's first example with the moonbox and the examples under `prefix`, and again after
-- a restart of the machine.
function Machine:checkInstallation(prefix)
  local command = ("cd %s/share/doc/moonbox; %s"):format(prefix, Machine.firstExample:gsub("^%S+", "moonbox"))
  assert.equal("hi\n", self:asUser(command))
  assert.equal("hi\n", self:asUser((command:gsub("echo hi > hello.txt; ", ""))))
  assert.equal("ok\n", self:asUser 'moonbox run --provider virtual -c \'echo {} | jq -r "\\"ok\\""\'')
  assert.equal("ok\n", self:asUser "moonbox run --allow example.com -- echo ok")
  assert.equal("", self:asUser(("! ldd %s/libexec/moonbox/* 2>&1 | grep 'not found'"):format(prefix)))
end

return Machine
