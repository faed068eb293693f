local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local BOM = "\u{FEFF}"

local sandbox = moonbox.defineSandbox({}):create()
local tools = sandbox.tools

local function file(bytes)
  local path = "/workspace/" .. harness.unique "file"
  sandbox:writeFile(path, bytes)
  return path
end

local function read(bytes, offset, limit)
  return tools.read_file { filePath = file(bytes), offset = offset, limit = limit }
end

describe("read_file", function()
  it("numbers the lines, and says where to go on", function()
    local path = file "x\ny\n"
    assert.same(
      { content = "1: x", path = path, totalLines = 2, truncated = true, nextOffset = 2 },
      tools.read_file { filePath = path, limit = 1 }
    )
    assert.same(
      { content = "2: y", path = path, totalLines = 2, truncated = false },
      tools.read_file { path = path, offset = 2 }
    )
  end)

  it("reads files as people save them", function()
    assert.equal("1: x\n2: \n3: y", read("x\n\ny").content)
    assert.equal("1: x", read(BOM .. "x\n").content)
    assert.equal("1: x\r\n2: y\r", read("x\r\ny\r\n").content)
    assert.equal(
      "1: " .. ("é"):rep(2000) .. " [truncated]\n2: z",
      read(("é"):rep(3000000) .. "\nz").content
    )
    local empty = read ""
    assert.same({ "", 0, false }, { empty.content, empty.totalLines, empty.truncated })
  end)

  it("gives every line once, in pages of at most 2000 lines and 50 KiB", function()
    math.randomseed(41)
    for _, longest in ipairs { 3, 60, 1900 } do
      local lines, expected, pages = {}, {}, {}
      for number = 1, 400000 // (longest + 100) do
        lines[number] = ("ü"):rep(math.random(0, longest))
        expected[number] = number .. ": " .. lines[number]
      end
      local path, offset = file(table.concat(lines, "\n") .. "\n"), 1
      while offset do
        local page = tools.read_file { filePath = path, offset = offset }
        assert.is_true(#page.content < 51200 and (page.nextOffset or #lines + 1) - offset <= 2000)
        pages[#pages + 1], offset = page.content, page.nextOffset
      end
      assert.is_true(#pages > 1)
      assert.equal(table.concat(expected, "\n"), table.concat(pages, "\n"))
    end
  end)

  it("names the cause of what it refuses", function()
    assert.matches("not UTF%-8: line 2 has the byte 0xE9", harness.failure(read, "ok\ncaf\xE9\n").message)
    assert.matches("is UTF%-16", harness.failure(read, "\xFF\xFEa\0").message)
    assert.matches("binary", harness.failure(read, "a\0b").message)
    assert.matches("past the end.*2 lines", harness.failure(read, "a\nb\n", 3).message)
    assert.matches("at least 1", harness.failure(read, "a\n", 0).message)
    assert.equal("not_found", harness.failure(tools.read_file, { filePath = "missing" }).code)
    assert.matches("Is a directory", harness.failure(tools.read_file, { filePath = "." }).message)
  end)

  it("takes relative paths and the home folder", function()
    sandbox:run "echo home >~/at-home; echo here >here"
    assert.equal("/workspace/here", tools.read_file({ filePath = "./x/../here" }).path)
    assert.equal("/home/user/at-home", tools.read_file({ filePath = "~/at-home" }).path)
    assert.equal("1: home", tools.read_file({ filePath = "$HOME/at-home" }).content)
  end)
end)

describe("write_file", function()
  it("makes a new file with its folders, and may then overwrite it", function()
    assert.same(
      { existed = false, path = "/workspace/a/b/c" },
      tools.write_file { filePath = "a/b/c", content = "1" }
    )
    assert.is_true(tools.write_file({ filePath = "a//b/c", content = "2\r\n" }).existed)
    assert.equal("2\r\n", sandbox:readFile "a/b/c")
  end)

  it("overwrites only what was read, even in part, and has not changed", function()
    local path = file "one\ntwo\n"
    local write = { filePath = path, content = "mine" }
    assert.matches("has not been read", harness.failure(tools.write_file, write).message)
    tools.read_file { filePath = path, limit = 1 }
    sandbox:writeFile(path, "one\nTWO\n")
    assert.matches("has changed", harness.failure(tools.write_file, write).message)
    assert.equal("one\nTWO\n", sandbox:readFile(path))
    tools.read_file { filePath = path, limit = 1 }
    assert.is_true(tools.write_file(write).existed)
  end)

  it("counts an edit as seen only if the file was", function()
    local seen, unseen = file "a", file "a"
    tools.read_file { filePath = seen }
    for _, path in ipairs { seen, unseen } do
      tools.edit_file { path = path, edits = { { oldText = "a", newText = "b" } } }
    end
    assert.is_true(tools.write_file({ filePath = seen, content = "c" }).existed)
    assert.equal(
      "already_exists",
      harness.failure(tools.write_file, { filePath = unseen, content = "c" }).code
    )
  end)

  it("says how to replace a file that cannot be read", function()
    assert.matches(
      "remove it",
      harness.failure(tools.write_file, { filePath = file "\0", content = "" }).hint
    )
  end)
end)

describe("edit_file", function()
  local function edited(bytes, ...)
    local path, edits, texts = file(bytes), {}, { ... }
    for index = 1, #texts, 2 do
      edits[#edits + 1] = { oldText = texts[index], newText = texts[index + 1] }
    end
    local ok, result = pcall(tools.edit_file, { path = path, edits = edits })
    if not ok then
      assert.equal(bytes, sandbox:readFile(path))
      return result.message
    end
    assert.same({ path = path, replacements = #edits }, result)
    return sandbox:readFile(path)
  end

  it("matches every edit against the original, as plain text", function()
    assert.equal("b a", edited("a b", "b", "a", "a", "b"))
    assert.equal("%1 $& \\1", edited("(.*) $& \\1", "(.*)", "%1"))
  end)

  it("keeps the mark, the line endings and the end of a file", function()
    assert.equal(BOM .. "1\r\n2\r\n3\r\nc", edited(BOM .. "a\r\nb\r\nc", "a\nb", "1\n2\n3"))
    assert.equal("a\n1\r\n2\r\nc\n", edited("a\nb\r\nc\n", "b", "1\n2"))
    assert.equal("a\r\n1\r\n2", edited("a\r\nb", "b", "1\n2"))
    assert.equal("x\r\nb\r\n", edited("a\r\nb\r\n", "a\r", "x\r"))
    assert.equal("1\r2\rc\r", edited("a\rb\rc\r", "a\nb", "1\n2"))
    assert.equal("50%\r100%\nx\n", edited("50%\r100%\nend\n", "end", "x"))
    local long = ("x"):rep(5000000)
    assert.is_true(long .. "B" .. long == edited(long .. "A" .. long, "xAx", "xBx"))
  end)

  it("neither joins nor adds lines for a CR that was copied from read_file", function()
    assert.equal("x\r\nb\r\n", edited("a\r\nb\r\n", "a\r", "x"))
    assert.equal("x\r\nb\r\n", edited("a\r\nb\r\n", "a", "x\r"))
    assert.equal("x\r\ny\r\n", edited("a\r\nb\r\n", "a\r", "x", "b\r", "y\r"))
    assert.equal("b\r\n", edited("a\r\nb\r\n", "a\r\n", ""))
    assert.equal("50%\r99%\n", edited("50%\r100%\n", "50%\r100%", "50%\r99%"))
  end)

  it("keeps the mode, and a link", function()
    sandbox:run "echo a >script; chmod 750 script; ln -s script link"
    tools.edit_file { path = "link", edits = { { oldText = "a", newText = "b" } } }
    assert.equal("750\nscript\nb\n", sandbox:run("stat -c %a script; readlink link; cat script").stdout)
  end)

  it("leaves alone a file that the user may not write, as write_file does", function()
    local path = file "a"
    local edit = { path = path, edits = { { oldText = "a", newText = "b" } } }
    sandbox:run("chmod 444 " .. path)
    tools.read_file { path = path }
    assert.matches("Permission denied", harness.failure(tools.edit_file, edit).message)
    assert.equal("EACCES", harness.failure(tools.write_file, { path = path, content = "c" }).reason)
    sandbox:writeFile(path, "a", { user = "root" })
    sandbox:run("chmod 644 " .. path)
    tools.edit_file(edit)
    assert.equal("b", sandbox:readFile(path))
  end)

  it("overlooks trailing blanks and typography only in the passage, and only if it must", function()
    assert.equal(
      "“a”  x “b”  \n",
      edited("“a”  it’s — so  \r\nend “b”  \n", "it's - so\nend", "x")
    )
    assert.equal("x ’a’", edited("'a' ’a’", "'a'", "x"))
    assert.equal("x\r\nab", edited("a\r\nab", "a  ", "x"))
    assert.equal("ab\nx", edited("ab\nc", "c ", "x"))
    assert.matches("is not in", edited("ab", "a ", "x"))
  end)

  it("finds each of many passages in a long text, exactly or not", function()
    for _, ending in ipairs { "\n", "\r\n", " \t\r\n" } do
      local lines, expected, texts = {}, {}, {}
      for index = 1, 1000 do
        lines[index], expected[index] = ("<%d’s line>%s"):format(index, ending), ("%d;"):format(index)
        texts[2 * index - 1] = ("<%d%ss line>\n"):format(index, index % 2 == 0 and "’" or "'")
        texts[2 * index] = expected[index]
      end
      assert.equal(table.concat(expected), edited(table.concat(lines), table.unpack(texts)))
    end
  end)

  it("changes nothing unless every edit fits", function()
    assert.matches("edit 2 of 2 is not in", edited("a b", "a", "x", "c", "y"))
    assert.matches("more than once", edited("aaa", "aa", "x"))
    assert.matches("edits 2 and 1 overlap", edited("abc", "bc", "x", "ab", "y"))
    assert.matches("change nothing", edited("a", "a", "a"))
    assert.matches("not empty", edited("a", "", "x"))
    assert.matches("from 1 to 1000 items", edited "a")
    assert.matches("not UTF%-8", edited("caf\xE9 a", " a", " b"))
  end)

  it("changes no byte outside the passage, whatever the mix of line endings", function()
    math.randomseed(42)
    local pieces = { "a", "é", " ", "\t", "’", "\n", "\r\n", "  \n" }
    local function noise()
      local parts = {}
      for index = 1, math.random(0, 30) do
        parts[index] = pieces[math.random(#pieces)]
      end
      return table.concat(parts)
    end
    for _ = 1, 200 do
      local before, inside, after = noise(), "<" .. noise() .. ">", noise()
      local typed = inside:gsub("\r", "")
      typed = math.random(2) == 1 and typed:gsub("’", "'"):gsub("[ \t]+\n", "\n") or typed
      assert.equal(before .. "X" .. after, edited(before .. inside .. after, typed, "X"))
    end
  end)
end)
