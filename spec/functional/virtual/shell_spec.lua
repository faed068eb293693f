-- What cannot be compared with the real bash: limits, terminals, and a body of outside cases.
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local virtual = require "spec.support.virtual"

local function nested(before, middle, after, depth)
  return before:rep(depth) .. middle .. after:rep(depth)
end

describe("the virtual shell", function()
  local sandbox

  local function run(script)
    sandbox:writeFile("script.sh", script)
    return sandbox:run "bash script.sh"
  end

  setup(function()
    sandbox = virtual.create()
  end)

  teardown(function()
    sandbox:destroy()
  end)

  -- For each limit: its message, sizes below and above it, and the script for a size.
  local LIMITS = {
    ["commands"] = {
      "nested more than 200 levels",
      150,
      5000,
      function(size)
        return nested("{ ", "echo ok; ", "}; ", size)
      end,
    },
    ["expansions"] = {
      "nested more than 200 levels",
      50,
      5000,
      function(size)
        return "echo " .. nested('"${u:-', "ok", '}"', size)
      end,
    },
    ["parentheses in arithmetic"] = {
      "nested too deeply",
      300,
      5000,
      function(size)
        return ("x='%s'; ((x)) && echo ok"):format(nested("(", "1", ")", size))
      end,
    },
    ["variables that name variables"] = {
      "recursion level exceeded",
      300,
      2000,
      function(size)
        return ("for ((i = 0; i < %d; i++)); do declare v$i=v$((i + 1)); done; declare v$i=1; ((v0)) && echo ok"):format(
          size
        )
      end,
    },
    ["function calls"] = {
      "nest",
      300,
      100000,
      function(size)
        return ("f() { if (($1)); then f $(($1 - 1)); else echo ok; fi; }; f %d"):format(size)
      end,
    },
    ["eval"] = {
      "nested too deeply",
      300,
      100000,
      function(size)
        return ([[n=%d x='if ((n--)); then eval "$x"; else echo ok; fi'; eval "$x"]]):format(size)
      end,
    },
    ["aliases"] = {
      "too many alias expansions",
      10,
      30,
      function(size)
        local doubling = 'for i in {1..%d}; do alias a$i="a$((i - 1)) a$((i - 1))"; done\na%d echo ok'
        return "shopt -s expand_aliases; alias a0=':;'\n" .. doubling:format(size, size)
      end,
    },
    ["words from braces"] = {
      "more than 10000000 words",
      1000,
      10000001,
      function(size)
        return (": {1..%d}; echo ok"):format(size)
      end,
    },
    ["bytes from braces"] = {
      "more than 268435456 bytes",
      10,
      100000,
      function(size)
        return (": {1..%d}%s; echo ok"):format(size, ("x"):rep(10000))
      end,
    },
  }

  for name, limit in pairs(LIMITS) do
    it("limits " .. name, function()
      local message, below, above, script = table.unpack(limit)
      assert.equal("ok\n", run(script(below)).stdout)
      local refused = run(script(above))
      assert.equal("", refused.stdout)
      assert.is_true(refused.exitCode == 1 or refused.exitCode == 2)
      checks.contains(refused.stderr, message)
    end)
  end

  it("needs no stack for long lists, sums and chains of elif", function()
    local script = (":; "):rep(20000)
      .. (": && "):rep(20000)
      .. "if false; then :; "
      .. ("elif false; then :; "):rep(20000)
    assert.equal("20001\n", run(script .. "else echo $((" .. ("1+"):rep(20000) .. "1)); fi").stdout)
  end)

  it("matches patterns that would take a backtracking matcher for ever", function()
    local script = "s=" .. ("a"):rep(20000) .. "; [[ $s == %s ]]; echo $?"
    assert.equal("1\n", run(script:format "*(*(a|aa))b").stdout)
    assert.equal("0\n", run(script:format(("*a"):rep(30) .. "?")).stdout)
  end)

  it("never takes an expression that is too hard for one that does not match", function()
    sandbox:writeFile("hard", ("a"):rep(40) .. "cb\n")
    local prepare = [[hard='^\(a*\)*\1b'; ]]
    for command, status in pairs { ['nl -b "p$hard" hard'] = 1, ['diff -I "$hard" hard /dev/null'] = 2 } do
      local result = run(prepare .. command)
      assert.matches("backtracks too much", result.stderr)
      assert.equal(status, result.exitCode)
    end
  end)

  it("never runs what a key holds", function()
    local result = run [=[
      declare -A seen
      for key in '$(touch ran)' '`touch ran`' '<(touch ran)' 'a],b[$(touch ran)'; do
        ((seen[$key]++)); [[ -v seen[$key] ]] && unset seen["$key"] && echo gone
      done
      wait; ls ran
    ]=]
    assert.equal(("gone\n"):rep(4), result.stdout)
  end)

  it("prompts for commands, and outlives their errors", function()
    local result = sandbox:run {
      command = "PS1='$? ' bash --norc -i",
      stdin = "echo ${x?}\nif :\nthen echo a; fi\n)\nexit 4\n",
    }
    assert.same({ "a\n", 4 }, { result.stdout, result.exitCode })
    checks.contains(result.stderr, "0 bash: x: parameter not set\n1 > 0 ", "\n2 ")
  end)

  it("gives its builtins to other programs", function()
    local script =
      [[echo a b | xargs printf '%s-'; env echo c; env test -d / && env [ a = b ]; echo $?; env time -p true]]
    local result = sandbox:run(script)
    assert.equal("a-b-c\n1\n", result.stdout)
    checks.contains(result.stderr, "real 0.")
  end)

  it("agrees with bash on 97% of the Oils project's cases", function()
    local text = moonbox.fs.readFile(harness.data .. "/data/shell-cases.jsonl")
    if not text then
      return pending "SPEC_DATA lacks data/shell-cases.jsonl"
    end
    local total, failed = 0, {}
    for line in text:gmatch "[^\n]+" do
      local case = moonbox.json.decode(line)
      total = total + 1
      local folder = "case" .. total
      sandbox:makeDir(folder)
      local result = sandbox:run { command = case.script, workingDirectory = folder, timeoutMs = 20000 }
      if result.stdout ~= case.stdout or result.exitCode ~= case.status then
        failed[#failed + 1] = case.id
      end
    end
    assert.is_true(#failed <= total * 0.03, table.concat(failed, " "))
  end)
end)
