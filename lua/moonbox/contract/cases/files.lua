local fs = require "moonbox.host.fs"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

---@param t moonbox.ContractTrial
---@param path string
---@return string[]
local function namesIn(t, path)
  local names = {}
  for index, entry in ipairs(t.sandbox:listDir(path)) do
    names[index] = entry.name
  end
  return names
end

---A folder of the host, and what removes it.
---@return string
---@return table
local function hostFolder()
  local folder = require("moonbox.paths").resolve(
    (os.getenv "TMPDIR" or "/tmp") .. "/moonbox-contract-" .. system.randomHex(16)
  )
  fs.makeDir(folder)
  return folder, tasks.defer(function()
    fs.removePath(folder, { recursive = true })
  end)
end

---@type moonbox.ContractCase[]
return {
  {
    name = "files are shared with commands",
    run = function(t)
      t.sandbox:writeFile(t.folder .. "/in", "héllo\n")
      t:same("héllo\n", t:output "cat in; echo back >out", "what the command reads")
      t:same("back\n", t.sandbox:readFile(t.folder:match "[^/]*$" .. "/out"), "what it wrote")
    end,
  },
  {
    name = "a file in /tmp reads back",
    run = function(t)
      local path = "/tmp/moonbox-contract-" .. system.randomHex(16)
      local _ <close> = tasks.defer(function()
        pcall(t.sandbox.removePath, t.sandbox, path)
      end)
      t.sandbox:writeFile(path, "text")
      t:same("text", t.sandbox:readFile(path), "the file")
    end,
  },
  {
    name = "any bytes read back, and so do none",
    run = function(t)
      for _, bytes in ipairs { t.allBytes(), "", " a\r\n\n", t.allBytes():rep(4096) } do
        t.sandbox:writeFile(t.folder .. "/file", bytes)
        t:same(bytes, t.sandbox:readFile(t.folder .. "/file"), "the file")
      end
    end,
  },
  {
    name = "any name works",
    run = function(t)
      local names = {
        " a  b ",
        "$(touch x)",
        "*",
        "-rf",
        ".hidden",
        "back\\slash",
        'it\'s "q"',
        "new\nline\n",
        "é€%s",
      }
      for _, name in ipairs(names) do
        local path = t.folder .. "/" .. name
        t.sandbox:writeFile(path .. "/" .. name, name)
        t:same(name, t.sandbox:readFile(path .. "/" .. name), "the file")
      end
      t:same(names, namesIn(t, t.folder), "the listing")
      for _, name in ipairs(names) do
        t.sandbox:rename(t.folder .. "/" .. name, t.folder .. "/" .. name .. name)
        t.sandbox:removePath(t.folder .. "/" .. name .. name, { recursive = true })
      end
      t:same({}, namesIn(t, t.folder), "the listing afterwards")
    end,
  },
  {
    name = "a missing file is nil, and what is no file is refused",
    run = function(t)
      local sandbox = t.sandbox
      t:output "touch file; mkfifo pipe"
      for _, name in ipairs { "/none", "/none/none", "/file/none" } do
        t:same(nil, sandbox:readFile(t.folder .. name), "readFile of " .. name)
        t:same(nil, sandbox:stat(t.folder .. name), "stat of " .. name)
      end
      for _, path in ipairs { t.folder, t.folder .. "/pipe" } do
        t:fails("io_failed", "reading " .. path, sandbox.readFile, sandbox, path)
        t:fails("io_failed", "writing " .. path, sandbox.writeFile, sandbox, path, "x")
      end
      t:fails("not_found", "listing nothing", sandbox.listDir, sandbox, t.folder .. "/none")
      t:same({ "file", "pipe" }, namesIn(t, t.folder), "the listing")
    end,
  },
  {
    name = "readFile takes a limit and a range of lines",
    run = function(t)
      local path = t.folder .. "/lines"
      t.sandbox:writeFile(path, "one\ntwo\nthree\n")
      t:same({ "one\nt", true }, { t.sandbox:readFile(path, { maxBytes = 5 }) }, "the start")
      t:same("two\n", t.sandbox:readFile(path, { startLine = 2, endLine = 2 }), "line 2")
    end,
  },
  {
    name = "writeFile sets or keeps the mode, and writes through a link",
    run = function(t)
      local path = t.folder .. "/deep/er/file"
      t.sandbox:writeFile(path, "old", { mode = "750" })
      t:output "ln -s deep/er/file link"
      t.sandbox:writeFile(t.folder .. "/link", "new")
      t:same("new", t.sandbox:readFile(path), "the file")
      t:same(tonumber("750", 8), t.sandbox:stat(path).mode, "the mode")
      t:same({ "file" }, namesIn(t, t.folder .. "/deep/er"), "the listing")
    end,
  },
  {
    name = "a write that is given up leaves the old file",
    run = function(t)
      local path = t.folder .. "/file"
      t.sandbox:writeFile(path, "old")
      local writer = t.sandbox:openFile(path, "w") --[[@as moonbox.FileWriter]]
      writer:write "half"
      t:same("old", t.sandbox:readFile(path), "the file meanwhile")
      writer:abort()
      t:same("old", t.sandbox:readFile(path), "the file afterwards")
    end,
  },
  {
    name = "a large file streams in, grows and streams out from an offset",
    run = function(t)
      local path, block, blocks = t.folder .. "/large", t.allBytes():rep(4096) .. "odd", 17
      for _, step in ipairs { { "w", blocks - 1 }, { "a", 1 } } do
        local writer <close> = t.sandbox:openFile(path, step[1])
        for _ = 1, step[2] do
          writer:write(block)
        end
      end
      local reader <close> = t.sandbox:openFile(path, "r", { offset = #block })
      for index = 2, blocks do
        t:same(block, reader:read(#block), "block " .. index)
      end
      t:same(nil, reader:read(), "what follows the last block")
    end,
  },
  {
    name = "stat and listDir describe files, folders and links",
    run = function(t)
      t:output "mkdir folder; printf abc >file; chmod 640 file; touch -d @1000000000 file; ln -s file link"
      local entries = t.sandbox:listDir(t.folder)
      t:same({ "file", "folder", "link" }, namesIn(t, t.folder), "the names")
      for _, file in ipairs { entries[1], t.sandbox:stat(t.folder .. "/link") } do
        t:same(
          { "file", 3, tonumber("640", 8), 1000000000000 },
          { file.type, file.size, file.mode, file.modifiedAt },
          "the file"
        )
      end
      t:same("directory", entries[2].type, "the folder's type")
      for _, link in ipairs { entries[3], t.sandbox:stat(t.folder .. "/link", { follow = false }) } do
        t:same({ "symlink", "file" }, { link.type, link.target }, "the link")
      end
    end,
  },
  {
    name = "rename moves a folder, replaces a file and never moves into a folder",
    run = function(t)
      local sandbox, folder = t.sandbox, t.folder
      t:output "mkdir -p a/b full/x; echo 1 >a/b/f; echo 2 >g"
      sandbox:rename(folder .. "/a", folder .. "/new/a")
      sandbox:rename(folder .. "/g", folder .. "/new/a/b/f")
      t:output "ln -s . full/here"
      sandbox:rename(folder .. "/full/x", folder .. "/full/here/x")
      t:check(sandbox:stat(folder .. "/full/x"), "a folder is gone after a rename onto itself")
      t:same("2\n", sandbox:readFile(folder .. "/new/a/b/f"), "the file")
      t:fails(
        "io_failed",
        "renaming onto a full folder",
        sandbox.rename,
        sandbox,
        folder .. "/new",
        folder .. "/full"
      )
      t:fails("not_found", "renaming nothing", sandbox.rename, sandbox, folder .. "/a", folder .. "/c/d")
      t:same({ "full", "new" }, namesIn(t, folder), "the listing")
    end,
  },
  {
    name = "removePath needs recursive for a tree and force for nothing, and follows no link",
    run = function(t)
      local sandbox, tree = t.sandbox, t.folder .. "/tree"
      t:output "mkdir -p kept tree/shut/in; touch kept/f; ln -s ../kept tree/link; ln -s kept link; chmod 0 tree/shut"
      t:fails("io_failed", "removing a full folder", sandbox.removePath, sandbox, tree)
      sandbox:removePath(tree, { recursive = true })
      sandbox:removePath(t.folder .. "/link", { recursive = true })
      t:fails("not_found", "removing nothing", sandbox.removePath, sandbox, tree)
      sandbox:removePath(tree, { force = true })
      t:same("kept\nkept/f\n", t:output "find *", "what is left")
    end,
  },
  {
    name = "cp carries a tree in and out, with modes, times and links",
    run = function(t)
      local copy, core = require "moonbox.copy", require "moonbox.core.fs"
      local host, _ <close> = hostFolder()
      fs.writeFile(host .. "/tree/sub/run me", t.allBytes(), { mode = tonumber("755", 8) })
      core.setAttributes(host .. "/tree/sub/run me", { modifiedAt = 1000000000000 })
      core.symlink("-sub/none", host .. "/tree/link")
      copy.run(copy.onHost(), host .. "/tree", copy.inSandbox(t.sandbox), t.folder)
      copy.run(copy.inSandbox(t.sandbox), t.folder .. "/tree", copy.onHost(), host .. "/back")
      local file = fs.stat(host .. "/back/sub/run me") or {}
      t:same({ tonumber("755", 8), 1000000000000 }, { file.mode, file.modifiedAt }, "the mode and the time")
      t:same(t.allBytes(), fs.readFile(host .. "/back/sub/run me"), "the file")
      t:same("-sub/none", (fs.stat(host .. "/back/link", { follow = false }) or {}).target, "the link")
    end,
  },
  {
    name = "no link leads a file operation out to the host",
    needs = { "isolation" },
    run = function(t)
      local sandbox, copy = t.sandbox, require "moonbox.copy"
      local host, _ <close> = hostFolder()
      fs.writeFile(host .. "/outside/secret", "secret")
      t:output {
        command = 'ln -s "$H/secret" file; ln -s "$H/none" none; ln -s "$H" folder',
        env = { H = host .. "/outside" },
      }
      t:same(nil, sandbox:readFile(t.folder .. "/file"), "the host's file, through a link")
      t:check(not pcall(sandbox.listDir, sandbox, t.folder .. "/folder"), "a link lists the host's folder")
      pcall(copy.run, copy.inSandbox(sandbox), t.folder .. "/file", copy.onHost(), host .. "/copied")
      t:same(nil, fs.readFile(host .. "/copied"), "a copy of the host's file")
      for _, name in ipairs { "/file", "/none", "/folder/new" } do
        pcall(sandbox.writeFile, sandbox, t.folder .. name, "changed")
      end
      pcall(sandbox.makeDir, sandbox, t.folder .. "/folder/made")
      pcall(sandbox.rename, sandbox, t.folder .. "/folder/secret", t.folder .. "/taken")
      pcall(sandbox.removePath, sandbox, t.folder .. "/folder/secret")
      sandbox:removePath(t.folder, { recursive = true })
      t:same(
        { 1, "secret" },
        { #fs.listDir(host .. "/outside"), fs.readFile(host .. "/outside/secret") },
        "the host's folder"
      )
    end,
  },
}
