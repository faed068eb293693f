local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local tasks = require "moonbox.tasks"

local sandbox = moonbox.defineSandbox({}):create()
local tools = sandbox.tools

local function tree(files)
  local root = "/workspace/" .. harness.unique "tree"
  sandbox:makeDir(root)
  for path, contents in pairs(files) do
    sandbox:writeFile(root .. "/" .. path, contents)
  end
  return root
end

-- Calls a tool on `root`, and takes that out of the content.
local function search(name, root, input)
  input.path = root
  local result = tools[name](input)
  result.content = result.content:gsub(root:gsub("%p", "%%%0") .. "/", "")
  return result.content, result
end

describe("glob", function()
  local root =
    tree { ["a.ts"] = "", ["a/b.ts"] = "", ["a/c/d.js"] = "", [".hidden.ts"] = "", [".git/x.ts"] = "" }

  it("lists absolute paths in order, from the working directory", function()
    assert.same(
      { content = root .. "/a/c/d.js", count = 1, path = "/workspace", truncated = false },
      tools.glob { pattern = "d.js" }
    )
    assert.equal(".hidden.ts\na/b.ts\na.ts", (search("glob", root, { pattern = "**/*.ts" })))
    assert.equal("No files found", (search("glob", root, { pattern = "*.rs" })))
  end)

  it("says why a glob that names another folder finds nothing", function()
    for _, pattern in ipairs { "/etc/host*", "../*", "~/*" } do
      assert.matches("^No files found\n\n.*only below", (search("glob", root, { pattern = pattern })))
    end
    assert.equal("No files found", (search("glob", root, { pattern = root .. "/*.rs" })))
  end)

  it("starts a glob with a slash at the path", function()
    for _, pattern in ipairs { "a/*.ts", "./a/*.ts", root .. "/a/*.ts", "{x,a}/?.[r-t]s" } do
      assert.equal("a/b.ts", (search("glob", root, { pattern = pattern })))
    end
    assert.equal(".hidden.ts\na.ts", (search("glob", root, { pattern = "!a" })))
  end)

  it("gives the first files when there are too many", function()
    local many = tree {}
    sandbox:run {
      command = "for d in {10..49}; do mkdir $d; (cd $d; touch {100..199}); done",
      workingDirectory = many,
    }
    for _ = 1, 20 do
      local content, result = search("glob", many, { pattern = "*", limit = 250 })
      assert.matches("^10/100\n.*\n12/149\n\n%(Results truncated", content)
      assert.same({ 250, true }, { result.count, result.truncated })
    end
    assert.is_false(tools.glob({ pattern = "*", path = many .. "/10" }).truncated)
  end)

  it("refuses a malformed glob, and is quick on an awkward one", function()
    assert.matches("%[ has no %]", harness.failure(tools.glob, { pattern = "[a" }).message)
    assert.matches("too many", harness.failure(tools.glob, { pattern = ("{a,b}"):rep(40) }).message)
    local deep = tree { [("a/"):rep(100) .. ("a"):rep(200)] = "" }
    assert.equal(
      "No files found",
      (search("glob", deep, { pattern = ("**/a/"):rep(30) .. ("*a"):rep(50) .. "b*" }))
    )
  end)

  it("reads ignore files as people save them, in a linked work tree, and from the home folder", function()
    local main = tree { [".git/info/exclude"] = "excluded\n", [".git/worktrees/w/commondir"] = "../..\n" }
    local linked = tree {
      [".git"] = "gitdir: " .. main .. "/.git/worktrees/w\n",
      [".gitignore"] = "\u{FEFF}first\r\n\r\n# kept\r\n[broken\r\nlast  ",
    }
    sandbox:run { command = "touch first last excluded global kept", workingDirectory = linked }
    assert.equal("global\nkept", (search("glob", linked, { pattern = "[a-z]*" })))
    sandbox:run "git config --global core.excludesFile '~/mine'; echo global >~/mine"
    assert.equal("kept", (search("glob", linked, { pattern = "[a-z]*" })))
  end)
end)

describe("grep", function()
  it("has three modes", function()
    local root = tree { a = "x1\ny\nx2\n", b = "x3" }
    local _, lines = search("grep", root, { pattern = "x\\d" })
    assert.same({
      content = "a:1:x1\na:3:x2\nb:1:x3",
      matchCount = 3,
      outputMode = "content",
      path = root,
      truncated = false,
    }, lines)
    local _, files = search("grep", root, { pattern = "x", outputMode = "files_with_matches" })
    assert.same({ "a\nb", 2 }, { files.content, files.matchCount })
    local _, counts = search("grep", root, { pattern = "x", outputMode = "count" })
    assert.same({ "a:2\nb:1", 3 }, { counts.content, counts.matchCount })
    assert.equal("No matches found", (search("grep", root, { pattern = "x.", literal = true })))
    assert.equal(root .. "/b:1:x3", tools.grep({ pattern = "x", path = root .. "/b" }).content)
  end)

  it("limits the matches of each file, the files of the other modes, and the size", function()
    local root = tree { a = ("x\n"):rep(5), b = ("x\n"):rep(5), c = (("y"):rep(5000) .. "\n"):rep(100) }
    assert.matches(
      "^a:1:x\na:2:x\nb:1:x\nb:2:x\n\n%[Match limit reached %(2%)",
      (search("grep", root, { pattern = "x", limit = 2 }))
    )
    assert.matches(
      "^a:5\n\n%[Match limit",
      (search("grep", root, { pattern = "x", limit = 1, outputMode = "count" }))
    )
    local content, result = search("grep", root, { pattern = "y" })
    assert.same({ 25, true }, { result.matchCount, result.truncated })
    assert.matches("y %[truncated%]\n\n%[Output truncated", content)
  end)

  it("searches files as people save them", function()
    local root = tree {
      bom = "\u{FEFF}Été\n",
      crlf = "x\r\nÉTÉ\r\n",
      latin = "caf\xE9 au lait\n",
      long = ("z"):rep(3000000) .. " lait\nété",
      wide = "\xFF\xFEl\0a\0",
    }
    local note = "\n\n[Not searched: wide: it is UTF-16, not UTF-8]"
    assert.equal(
      "bom:1:Été\ncrlf:2:ÉTÉ\nlong:2:été" .. note,
      (search("grep", root, { pattern = "^été$", ignoreCase = true }))
    )
    assert.matches(
      "^latin:1:caf\u{FFFD} au lait\nlong:1:z+ %[truncated%]\n\n",
      (search("grep", root, { pattern = " lait$" }))
    )
  end)

  it("passes over binary files, pipes and links, and names what it may not read", function()
    local root =
      tree { binary = "x\n" .. ("y\n"):rep(100000) .. "\0", secret = "x", ["shut/a"] = "x", text = "x" }
    sandbox:run { command = "mkfifo pipe; ln -s . loop; chmod 0 secret shut", workingDirectory = root }
    assert.equal(
      "text:1:x\n\n[Not searched: secret: Permission denied; shut: Permission denied]",
      (search("grep", root, { pattern = "x" }))
    )
    for name, cause in pairs {
      binary = "binary file",
      pipe = "no file or folder",
      secret = "denied",
      shut = "denied",
    } do
      assert.matches(
        cause,
        harness.failure(tools.grep, { pattern = "x", path = root .. "/" .. name }).message
      )
    end
  end)

  it("refuses a malformed pattern", function()
    assert.matches("offset 2: missing closing paren", harness.failure(tools.grep, { pattern = "a(" }).message)
    assert.matches("line break", harness.failure(tools.grep, { pattern = "a\nb" }).message)
  end)

  it("refuses what would quietly find nothing, and takes what only looks like it", function()
    assert.matches("line break", harness.failure(tools.grep, { pattern = [[a\nb]] }).message)
    assert.matches("ambiguous", harness.failure(tools.grep, { pattern = [[\<word\>]] }).message)
    local root = tree { f = [[a\nb \<c]] .. "\n" }
    for _, pattern in ipairs { "a[^\\n]+b", [[a\\nb]], "[\\<]c", [[\Q\<c\E]] } do
      assert.equal(1, tools.grep({ pattern = pattern, path = root }).matchCount, pattern)
    end
    assert.equal(1, tools.grep({ pattern = [[\<c]], literal = true, path = root }).matchCount)
  end)

  it("gives up on a pattern that backtracks without end", function()
    local root = tree { easy = "aaa\n", hard = ("a"):rep(60) .. "!\n" }
    assert.equal(
      "easy:1:aaa\n\n[Not searched: hard: the pattern backtracks too much on it]",
      (search("grep", root, { pattern = "^(a|aa)+$" }))
    )
    sandbox:run { command = "for i in {1..50}; do cp hard hard$i; done", workingDirectory = root }
    assert.matches(
      "nested repetition",
      harness.failure(search, "grep", root, { pattern = "^(a|aa)+$" }).message
    )
  end)

  it("lets the guest serve meanwhile, and ends when it is cancelled", function()
    local root = tree { slow = (("a"):rep(28) .. "!\n"):rep(200000) }
    local function searching()
      return sandbox:run("pgrep -cx moonbox-guest").stdout == "2\n"
    end
    local slow = tasks.spawn(function()
      return search("grep", root, { pattern = "^(a|aa)+$" })
    end)
    harness.eventually(searching, "the search")
    slow:cancel()
    assert.equal("cancelled", harness.failure(slow.join, slow).code)
    harness.eventually(function()
      return not searching()
    end, "its end")
  end)
end)
