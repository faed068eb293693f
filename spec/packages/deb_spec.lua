local Machine = require "spec.support.packages.machine"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("the .deb", function()
  local deb, machine
  lazy_setup(function()
    deb = Machine.onHost("scripts/package", harness.folder()):match "[^\n]*%.deb"
    machine = Machine.new(Machine.hostSuite)
    Machine.onHost("cp", deb, machine.root .. "/tmp/moonbox.deb")
    machine:asRoot "apt-get update; apt-get install -y --no-install-recommends /tmp/moonbox.deb"
  end)

  it("has no error or warning of lintian's", function()
    assert.equal("", Machine.onHost("lintian", "--fail-on", "error,warning", deb))
  end)

  it("runs the README's first example with only its dependencies", function()
    machine:checkInstallation "/usr"
  end)

  it("is found by man and by each shell's completion", function()
    machine:asRoot "apt-get install -y --no-install-recommends man-db bash-completion zsh fish"
    checks.contains(machine:asUser "man moonbox", "moonbox snapshot [OPTION]...")
    local bash =
      ". /usr/share/bash-completion/bash_completion; _completion_loader moonbox; complete -p moonbox"
    checks.contains(machine:asUser(("bash -c %q"):format(bash)), "-F _moonbox")
    assert.equal(
      "_moonbox\n",
      machine:asUser "zsh -c 'autoload compinit; compinit -D; echo $_comps[moonbox]'"
    )
    checks.contains(machine:asUser "fish -c 'complete -C \"moonbox sna\"'", "snapshots")
  end)

  it("leaves nothing when it is removed", function()
    assert.is_table(moonbox.fs.stat(machine.root .. "/usr/share/moonbox"))
    machine:asRoot "apt-get purge -y moonbox"
    assert.equal("", machine:asRoot "find /usr /etc -name '*moonbox*'")
  end)
end)
