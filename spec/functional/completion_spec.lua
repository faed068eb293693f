local arguments = require "moonbox.cli.arguments"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

-- Each loads ./script and prints what the shell offers for the line in $LINE.
local drivers = {
  bash = [[
    source ./script
    read -ra COMP_WORDS <<<"$LINE"
    [ "${LINE: -1}" != " " ] || COMP_WORDS+=("")
    COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
    _moonbox
    printf '%s\n' "${COMPREPLY[@]}"
  ]],
  fish = 'source ./script; complete -C "$LINE"',
  -- zsh completes only on a terminal. The widget puts every match on the line.
  zsh = [[
    zmodload zsh/zpty
    zpty shell zsh -f -i
    zpty -w shell 'autoload compinit; compinit -u -d $HOME/dump; source ./script
      zle -C all complete-word _generic; zstyle ":completion:all:*" completer _all_matches _complete
      zstyle ":completion:all:*" insert true; bindkey "^I" all
      moonbox() { print -l -- ${@:$SKIP} >offered; exit }; print RE""ADY'
    zpty -r shell seen '*READY*'
    zpty -w shell "$LINE"$'\t'
    zpty -r shell >/dev/null
    cat offered
  ]],
}

for shell, driver in pairs(drivers) do
  describe("completion in " .. shell, function()
    local folder

    setup(function()
      folder =
        harness.folder { script = harness.ok { "completion", shell }, ["my.lua"] = "", ["mydir/a"] = "" }
    end)

    local function offers(line)
      local result = moonbox.process.run {
        argv = { shell, "-c", driver },
        cwd = folder,
        env = { LINE = "moonbox " .. line, SKIP = tostring(select(2, line:gsub(" ", "")) + 1), TERM = "dumb" },
        timeoutMs = 30000,
      }
      assert.same({ 0, "" }, { result.exitCode, result.stderr })
      local words = {}
      for word in result.stdout:gmatch "([^\t\n]+)[^\n]*" do
        words[#words + 1] = word:gsub("[/=]$", "")
      end
      table.sort(words)
      return words
    end

    it("offers every verb that the help lists", function()
      assert.same(require("moonbox.cli.help").verbs(), offers "")
    end)

    it("offers each verb's own options", function()
      local _, verbs = require("moonbox.cli.help").verbs()
      for _, name in ipairs { "run", "logs", "ls" } do
        local expected = {}
        for index, option in ipairs(arguments.optionsOf(verbs[name])) do
          expected[index] = "--" .. option.long
        end
        table.sort(expected)
        assert.same(expected, offers(name .. " --"))
      end
    end)

    it("offers files, folders and names where they fit", function()
      assert.same({ "my.lua", "mydir" }, offers "run -f my")
      assert.same({ "my.lua", "mydir" }, offers "script my")
      assert.same({ "mydir" }, offers "run --workspace my")
      assert.same({ "native" }, offers "run --provider nat")
      assert.same({ "bash", "fish", "zsh" }, offers "completion ")
    end)
  end)
end

describe("completion", function()
  it("names the shells that it knows", function()
    local result = harness.cli { "completion", "csh" }
    assert.same({ 2, "" }, { result.exitCode, result.stdout })
    assert.matches("bash, zsh and fish", result.stderr)
  end)
end)
