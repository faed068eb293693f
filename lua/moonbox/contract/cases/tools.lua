---@param t moonbox.ContractTrial
---@param files table<string, string>
local function plant(t, files)
  for path, contents in pairs(files) do
    t.sandbox:writeFile(t.folder .. "/" .. path, contents)
  end
end

---A result's content, without the case's folder in its paths.
---@param t moonbox.ContractTrial
---@param result { content: string }
---@return string
local function short(t, result)
  return (result.content:gsub(t.folder:gsub("%p", "%%%0") .. "/", ""))
end

---@type moonbox.ContractCase[]
return {
  {
    name = "bash gives the exit code and the end of each stream",
    run = function(t)
      local result = t.sandbox.tools.bash {
        command = "i=0; while [ $i -lt 2500 ]; do i=$((i+1)); echo $i; done; echo oops >&2; exit 3",
      }
      t:same({ 3, "oops\n", true }, { result.exitCode, result.stderr, result.truncated }, "the result")
      local start = "[stdout truncated: showing last 2000 of 2500 lines]\n501\n"
      t:same(start, result.stdout:sub(1, #start), "the start of stdout")
    end,
  },
  {
    name = "bash kills a command at its timeout",
    run = function(t)
      local result = t.sandbox.tools.bash { command = "echo begun; sleep 60", timeout = 1 }
      t:same({ 124, "begun\n" }, { result.exitCode, result.stdout }, "the result")
    end,
  },
  {
    name = "a file is written, edited and read, and not overwritten after a change",
    run = function(t)
      local tools, path = t.sandbox.tools, t.folder .. "/new/file"
      t:same(false, tools.write_file({ filePath = path, content = "a\r\nb\r\n" }).existed, "existed")
      tools.edit_file { path = path, edits = { { oldText = "b\n", newText = "é\nd\n" } } }
      t:same("a\r\né\r\nd\r\n", t:output "cat new/file; echo more >>new/file", "the edited file")
      t:fails("already_exists", "overwriting", tools.write_file, { filePath = path, content = "x" })
      t:same("4: more", tools.read_file({ filePath = path, offset = 4 }).content, "the last line")
      t:same(true, tools.write_file({ filePath = path, content = "x" }).existed, "existed")
    end,
  },
  {
    name = "glob and grep follow ignore files, and skip links and binary files",
    run = function(t)
      plant(t, {
        [".git/config"] = "needle\n",
        [".gitignore"] = "built/\n*.log\n",
        ["built/a.txt"] = "needle\n",
        ["src/.gitignore"] = "!kept.log\n",
        ["src/kept.log"] = "one\nNeedle 2\nthree\n",
        ["src/lost.log"] = "needle\n",
        ["src/it's odd.txt"] = "needle 1",
        ["src/data.bin"] = "needle 3\0",
      })
      t:output "ln -s src link"
      local tools = t.sandbox.tools
      local listed = tools.glob { pattern = "*.{txt,log}", path = t.folder }
      t:same("src/it's odd.txt\nsrc/kept.log", short(t, listed), "the files")
      local found = tools.grep { pattern = "needle( \\d)?$", ignoreCase = true, context = 1, path = t.folder }
      t:same(
        "src/it's odd.txt:1:needle 1\n--\nsrc/kept.log-1-one\nsrc/kept.log:2:Needle 2\nsrc/kept.log-3-three",
        short(t, found),
        "the rows"
      )
      found = tools.grep { pattern = "e", outputMode = "count", glob = "*.log", path = t.folder .. "/src" }
      t:same("src/kept.log:3", short(t, found), "the counts under the ignore file's folder")
      t:fails("invalid_options", "a malformed pattern", tools.grep, { pattern = "(", path = t.folder })
      t:fails("not_found", "a missing path", tools.glob, { pattern = "*", path = t.folder .. "/none" })
    end,
  },
}
