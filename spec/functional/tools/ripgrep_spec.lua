-- Compares glob and grep with ripgrep on seeded random trees, both in a guest and without one.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local random = require "spec.support.random"
require "spec.support.plugins.bare"

local pick, several = random.pick, random.several

local NAMES = { "a", "b", "ab", "a.c", "b.c", "a.log", "x y", ".h", "é.c", "a-b", "#n", "!n", "B" }
local RULE_PARTS =
  { "a", "b", "*", "**", "*.c", "a*", "?", "[ab]", "*.log", "{a,ab}", "x y", ".*", "\\#n", "\\!n", "[a-c].?" }
local IGNORE_FILES = { ".gitignore", ".gitignore", ".ignore", ".rgignore", ".git/info/exclude" }
local WORDS =
  { "foo", "Foo", "bar", "baz", "été", "ÉTÉ", "x1", "42", "a.b", "(z)", "", "\t", "foobar", "K" }
local ATOMS = {
  "foo",
  "ba[rz]",
  "été",
  "\\d+",
  "\\w+",
  "\\s",
  ".*",
  "\\b",
  "(foo|bar)",
  "(?:x1)?",
  "o{2}",
  "o*",
  "a\\.b",
  "\\(",
  "[^a-z ]",
  " ",
  "(42|)",
  "k",
  "[[:digit:]]",
  "b?ar",
  "\\W",
  "\\p{L}",
  "(ba.)+",
}

local function chance(odds)
  return math.random(odds) == 1
end

local function rule()
  return (chance(3) and "!" or "")
    .. (chance(4) and "/" or "")
    .. several(1, chance(2) and 1 or 3, RULE_PARTS, "/")
    .. (chance(5) and "/" or "")
end

local function line()
  return several(0, 5, WORDS, " ")
end

local function contents()
  if chance(25) then -- matches and context on both sides of the edges of the search's windows
    return several(3, 6, function()
      return ("-\n"):rep(math.random(32740, 32768)) .. several(1, 8, line, "\n")
    end, "\n")
  end
  return (chance(15) and "\0" or "") .. several(0, 12, line, "\n") .. (chance(4) and "" or "\n")
end

local function grow(folder, depth)
  moonbox.fs.makeDir(folder)
  for _, name in ipairs(NAMES) do
    if depth < 3 and chance(5) then
      grow(folder .. "/" .. name, depth + 1)
    elseif chance(3) then
      moonbox.fs.writeFile(folder .. "/" .. name, contents())
    end
  end
  for _, name in ipairs(IGNORE_FILES) do
    if chance(name:find "/" and (depth == 0 and 2 or 8) or 4) then
      moonbox.fs.writeFile(folder .. "/" .. name, several(1, 4, rule, "\n") .. "\n")
    end
  end
end

local function ripgrep(root, ...)
  local argv = { "rg", "--no-config", "--hidden", "--sort=path", "--glob=!.git/", ... }
  local result = moonbox.process.run { argv = argv, cwd = root }
  assert(result.exitCode <= 1, result.stderr)
  return (result.stdout:gsub("\n$", ""):gsub("%f[^\n\0]%./", ""))
end

-- ripgrep's --glob brings ignored files back, and the tools' glob only narrows.
local function ripgrepGlob(root, glob)
  local counted, both = {}, {}
  for path in ripgrep(root, "--files"):gmatch "[^\n]+" do
    counted[path] = true
  end
  for path in ripgrep(root, "--files", "--no-ignore", "--glob=" .. glob):gmatch "[^\n]+" do
    both[#both + 1] = counted[path] and path or nil
  end
  return table.concat(both, "\n")
end

local function ripgrepGrep(root, input)
  local modes = { content = "--line-number", files_with_matches = "--files-with-matches", count = "--count" }
  local case = input.ignoreCase and "--ignore-case" or "--case-sensitive"
  local syntax = input.literal and "--fixed-strings" or "--no-fixed-strings"
  return ripgrep(root, modes[input.outputMode], case, syntax, "-C" .. input.context, "-e", input.pattern, ".")
end

local function grepInput()
  local literal, mode = chance(6), pick { "content", "content", "count", "files_with_matches" }
  return {
    pattern = literal and pick { "a.b", "(z)", "été", "o b" } or several(1, 2, function()
      return (chance(6) and "^" or "") .. several(1, 3, ATOMS, "") .. (chance(6) and "$" or "")
    end, "|"),
    literal = literal,
    ignoreCase = chance(3),
    outputMode = mode,
    context = mode == "content" and pick { 0, 1, 3 } or 0,
    limit = 1000,
  }
end

describe("glob and grep", function()
  local function open(provider)
    local backend = moonbox.backend(provider, { networkPolicy = "allow-all" })
    return moonbox.defineSandbox({ backend = backend }):create()
  end
  local guest, plugin = open "local", open "bare"

  local function run(sandbox, name, root, input)
    input.path = root
    local result = sandbox.tools[name](input)
    local content = result.content
      :gsub("\n\n%(A glob matches only below.*", "")
      :gsub("^No %a+ found$", "")
      :gsub(root:gsub("%p", "%%%0") .. "/", "")
    return content, result
  end

  it("agree with ripgrep", function()
    local compared = 0
    for seed = 1, 30 do
      math.randomseed(seed)
      local root = harness.folder()
      grow(root, 0)
      for _, glob in ipairs { "*", rule(), rule(), rule() } do
        assert.equal(
          ripgrepGlob(root, glob),
          run(guest, "glob", root, { pattern = glob, limit = 1000 }),
          ("seed %d, glob %s"):format(seed, glob)
        )
      end
      for _ = 1, 6 do
        local input = grepInput()
        local content, result = run(guest, "grep", root, input)
        local expected, what =
          ripgrepGrep(root, input), ("seed %d, %s"):format(seed, moonbox.json.encode(input))
        if not result.truncated then
          assert.equal(expected, content, what)
          compared = compared + result.matchCount
        end
      end
    end
    assert.is_true(compared > 1000)
  end)

  it("give up, without a guest, on a file that would keep the host busy", function()
    local root = harness.folder { slow = (("a"):rep(28) .. "!\n"):rep(200000) }
    assert.equal("slow:200000", run(plugin, "grep", root, { pattern = "^a+!$", outputMode = "count" }))
    assert.matches(
      "takes too long",
      harness.failure(run, plugin, "grep", root, { pattern = "^(a|aa)+$" }).message
    )
  end)

  it("give the same results without a guest, cut short or not", function()
    for seed = 101, 103 do
      math.randomseed(seed)
      local root = harness.folder()
      grow(root, 1)
      for _, limit in ipairs { 2, 1000 } do
        local input = grepInput()
        input.limit = limit
        for name, given in pairs { glob = { pattern = "*", limit = limit }, grep = input } do
          assert.same({ run(guest, name, root, given) }, { run(plugin, name, root, given) })
        end
      end
    end
  end)
end)
