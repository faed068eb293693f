---The search tools beside ripgrep, and what MCP adds to a tool call.
local moonbox = require "moonbox"

local WORDS = {}
for word in ("local return value index buffer request handle parse error result config stream"):gmatch "%a+" do
  WORDS[#WORDS + 1] = word
end

---@return string
local function sourceText()
  local lines = {}
  for line = 1, math.random(10, 120) do
    local a, b, c = WORDS[math.random(#WORDS)], WORDS[math.random(#WORDS)], WORDS[math.random(#WORDS)]
    lines[line] = ("    %s %s_%s = call(%d, %q);\n"):format(a, b, c, math.random(9999), c)
  end
  return table.concat(lines)
end

---A repository of source files, a few of which hold the rare words that are sought. So no search
---can stop early.
---@param root string
---@param count integer
local function plant(root, count)
  math.randomseed(count)
  local texts = {}
  for index = 1, 500 do
    texts[index] = sourceText()
  end
  moonbox.fs.makeDir(root .. "/.git")
  moonbox.fs.writeFile(root .. "/.gitignore", "node_modules/\n*.log\n/dist\n*.o\n.cache\ncoverage/**\n")
  for index = 0, count - 1 do
    local folder = ("%s/package%d/module%d"):format(root, index // 1000, index // 20)
    local rare = index % (count // 20) == 3
    if index % 20 == 0 then
      moonbox.fs.makeDir(folder)
    end
    local name = ("%s/file%d.%s"):format(folder, index, rare and "proto" or WORDS[index % 3 + 1])
    local file <close> = assert(io.open(name, "w"))
    file:write(texts[index % #texts + 1], rare and '    NeedleFactory makeWidget("2031-07");\n' or "")
  end
end

local searches = {
  { "`glob`", "glob", { pattern = "**/*.proto" }, { "--files", "--glob=**/*.proto" } },
  { "`grep` for a word", "grep", { pattern = "NeedleFactory" }, { "-n", "NeedleFactory" } },
  {
    "`grep`, any case",
    "grep",
    { pattern = "needlefactory", ignoreCase = true },
    { "-ni", "needlefactory" },
  },
  {
    "`grep` for an expression",
    "grep",
    { pattern = [[\w+(Factory|Builder)\s+make]] },
    { "-n", [[\w+(Factory|Builder)\s+make]] },
  },
  {
    "`grep` with no plain text",
    "grep",
    { pattern = [[[A-Z][a-z]+[A-Z]\w+]] },
    { "-n", [[[A-Z][a-z]+[A-Z]\w+]] },
  },
}

---@param bench Bench
---@param sandbox moonbox.Sandbox
---@param count integer
local function search(bench, sandbox, count)
  -- ripgrep runs on the host, on the very same files.
  local inside = "/workspace/tree" .. count
  local outside = sandbox:raw().directory .. inside
  plant(outside, count)
  bench.output { "chmod", "-R", "a+rX", outside }
  for _, case in ipairs(searches) do
    local work, tool, input, flags = table.unpack(case)
    input.path = inside
    local ours, theirs = bench.compare(count > 1000 and 7 or 100, {
      function()
        local result = sandbox.tools[tool](input)
        assert((result.count or result.matchCount) == 20, result.content)
      end,
      bench.command({ "rg", "--no-config", "--hidden", "--glob=!.git/" }, flags, { outside }),
    })
    bench.report {
      work = ("%s, %d files"):format(work, count),
      ours = ours,
      peer = "ripgrep",
      theirs = theirs,
      atMost = count > 1000 and 1.25 or 1,
    }
  end
end

---@param bench Bench
---@param sandbox moonbox.Sandbox
local function throughMcp(bench, sandbox)
  local server <close> = moonbox.process.spawn { argv = { bench.program, "mcp", "--id", sandbox.id } }
  sandbox:writeFile("small", "one line\n")
  sandbox:writeFile("large", sourceText():rep(200))
  for _, case in ipairs {
    { "`bash`", "bash", { command = "echo hi" } },
    { "`read_file`, one line", "read_file", { filePath = "small" } },
    { "`read_file`, 50 KiB", "read_file", { filePath = "large" } },
  } do
    local work, tool, input = table.unpack(case)
    local params = { name = tool, arguments = input }
    local request = moonbox.json.encode { jsonrpc = "2.0", id = 1, method = "tools/call", params = params }
      .. "\n"
    local ours, theirs = bench.compare(500, {
      function()
        server:write(request)
        local chunk = assert(server:read())
        assert(not chunk:find('"isError"', 1, true), chunk)
        while chunk:sub(-1) ~= "\n" do
          chunk = assert(server:read())
        end
      end,
      function()
        sandbox.tools[tool](input)
      end,
    })
    bench.report {
      work = work .. " through MCP",
      ours = ours,
      peer = "from Lua",
      theirs = theirs,
      atMostOver = 0.3,
    }
  end
end

---@param bench Bench
return function(bench)
  local sandbox <close> = moonbox.defineSandbox({}):create()
  local _ <close> = require("moonbox.tasks").defer(function()
    sandbox:destroy()
  end)
  throughMcp(bench, sandbox)
  search(bench, sandbox, 100)
  search(bench, sandbox, 50000)
end
