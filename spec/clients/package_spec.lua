-- What needs no clean machine. spec/packages has the rest.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local manual = require "spec.support.manual.blocks"

describe("scripts/package", function()
  local folder = harness.folder()
  local function sh(text)
    local result = checks.shell("set -euo pipefail\n" .. text, { cwd = folder })
    assert.equal(0, result.exitCode, result.stderr)
    return result.stdout
  end
  lazy_setup(function()
    sh(("umask 077; %q/scripts/package ."):format(harness.root))
    sh "mkdir 'un packed'; tar -xpf *.tar.gz --strip-components=1 -C 'un packed'; dpkg-deb -x *.deb deb"
  end)

  it("puts the same files into both, where Debian looks for them", function()
    local difference =
      sh "diff <(cd 'un packed'; find -type f | sort) <(cd deb/usr; find -type f | sort) | grep '^[<>]' | sort || true"
    assert.equal(
      [[
< ./share/man/man1/moonbox.1
< ./share/zsh/site-functions/_moonbox
> ./share/doc/moonbox/changelog.gz
> ./share/lintian/overrides/moonbox
> ./share/man/man1/moonbox.1.gz
> ./share/zsh/vendor-completions/_moonbox
]],
      difference
    )
    checks.contains(sh "cat deb/usr/share/moonbox/apparmor/moonbox", "userns,")
    checks.contains(sh "cat deb/usr/share/moonbox/lua/moonbox/init.lua", "---@class moonbox\n")
    checks.contains(sh "cat deb/usr/share/bash-completion/completions/*", "complete -F _moonbox")
    checks.contains(sh "cat deb/usr/share/fish/vendor_completions.d/*", "complete -c moonbox")
  end)

  it("strips the programs, lets everybody read, and names the libraries of the extensions", function()
    local kinds = sh "file deb/usr/bin/* deb/usr/libexec/moonbox/*"
    checks.contains(kinds, ", stripped")
    checks.lacks(kinds, "not stripped")
    assert.equal("", sh "find deb/usr 'un packed'/* ! -perm -o=r")
    checks.contains(sh "dpkg-deb -f *.deb Depends", "ca-certificates", "libcurl4", "libjq1", "libssl3")
  end)

  it("has a man page with every verb", function()
    local page = sh "cat 'un packed/share/man/man1/moonbox.1'"
    for verb in harness.ok({ "--help" }):gmatch "\n  (%l+)  " do
      checks.contains(page, "\n.SS \\&moonbox " .. verb .. " [OPTION]")
    end
    checks.contains(page, "\\fB\\-\\-timeout\\fR")
  end)

  it("has a tarball that runs the README's first example", function()
    local example = manual.blocks("README.md")[1].text:match "scripts/run ([^\n]*)"
    assert.equal("hi\n", sh("cd 'un packed/share/doc/moonbox'; ../../../bin/moonbox " .. example))
  end)
end)
