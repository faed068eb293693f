local checks = require "spec.support.checks"
local harness = require "spec.support.harness"

local BUILD = harness.program:match "(.*)/bin/"

local function printed(command)
  local result = checks.shell(command)
  assert(result.exitCode == 0, result.stderr)
  return result.stdout
end

-- The names of the guards that a file lacks.
local function lacking(path)
  local headers = printed("readelf -W --file-header --program-headers --dynamic " .. path)
  local symbols = printed("nm " .. path)
  local probe = symbols:find " moonbox_extension_open\n" and "moonbox_extension_open" or "main"
  local code = printed(("objdump --disassemble=%s %s"):format(probe, path))
  local missing = {}
  for name, isThere in pairs {
    ["position independence"] = headers:find "Type:%s+DYN" and not headers:find "TEXTREL" or false,
    ["full RELRO"] = headers:find "GNU_RELRO" and headers:find "BIND_NOW" or false,
    ["non-executable stack"] = headers:find "GNU_STACK[^\n]* RW " or false,
    ["stack protector"] = symbols:find "__stack_chk_fail" or false,
    ["branch protection"] = code:find "endbr64" or code:find "\tbti" or code:find "\tpaci" or false,
    -- Not every extension makes a call that can be checked.
    ["FORTIFY"] = probe ~= "main" or symbols:find "printf_chk" or false,
  } do
    missing[#missing + 1] = not isThere and name or nil
  end
  table.sort(missing)
  return missing
end

describe("hardening", function()
  it("is in every program and extension", function()
    if harness.isSanitized then
      return pending "not under the sanitizers, whose build is for tests"
    end
    local count = 0
    for path in
      printed(("ls %s %s/libexec/moonbox/{moonbox-*,*.so}"):format(harness.program, BUILD)):gmatch "[^\n]+"
    do
      assert.same({}, lacking(path), path)
      count = count + 1
    end
    assert.is_true(count > 10)
  end)

  it("is missed in a program that was built without", function()
    local folder = harness.folder { ["bare.c"] = "int main(void) { return 0; }\n" }
    local noBranchGuard = printed("uname -m"):find "x86" and "-fcf-protection=none"
      or "-mbranch-protection=none"
    local flags = "-no-pie -fno-stack-protector -Wl,-z,lazy,-z,execstack " .. noBranchGuard
    printed(("cd %s && cc %s -o bare bare.c"):format(folder, flags))
    assert.equal(6, #lacking(folder .. "/bare"))
  end)
end)
