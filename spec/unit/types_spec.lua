-- The declarations in lua/types against what the program really exports.
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local function sortedKeys(values, keep)
  local keys = {}
  for key in pairs(values) do
    keys[#keys + 1] = keep(key) and key or nil
  end
  table.sort(keys)
  return keys
end

local function isPublic(name)
  return not name:find "^__"
end

local function filesMatching(...)
  local found = moonbox.process.run { argv = { "grep", "-rl", ... }, cwd = harness.root }
  return found.stdout:gmatch "[^\n]+"
end

local function read(path)
  return moonbox.fs.readFile(harness.root .. "/" .. path)
end

-- The functions and fields that a file declares, by the local that holds them.
local function declarations(source)
  local owners = {}
  for fields, owner in
    source:gsub("\n%-%-%-@field ([%w_]+)[^\n]*", " =%1"):gmatch "([^\n]*)\nlocal (%w+) = {}"
  do
    owners[owner] = {}
    for name in fields:gmatch " =([%w_]+)" do
      owners[owner][name] = true
    end
  end
  for owner, name in source:gsub("\nfunction ", "\n"):gmatch "\n(%w+)[.:]([%w_]+)" do
    owners[owner][name] = true
  end
  return owners
end

describe("the declared types", function()
  local declared, classes = {}, {}
  for path in filesMatching("^---@meta moonbox", "lua/types") do
    local source = read(path)
    local owners, module = declarations(source), source:match "\nreturn (%w+)"
    declared[source:match "^%-%-%-@meta (%S+)"] = owners[module]
    for owner, methods in pairs(owners) do
      classes[#classes + 1] = owner ~= module and table.concat(sortedKeys(methods, isPublic), " ") or nil
    end
  end

  it("cover every C module", function()
    local built = {}
    for _, name in ipairs(require("moonbox.core.modules").list "moonbox.core.") do
      built["moonbox.core." .. name] = true
    end
    for _, entry in ipairs(moonbox.fs.listDir(require("moonbox.paths").installed ".")) do
      if entry.name:find "%.so$" then
        built["moonbox.extension." .. entry.name:sub(1, -4)] = true
      end
    end
    assert.same(sortedKeys(built, isPublic), sortedKeys(declared, isPublic))
  end)

  for _, name in ipairs(sortedKeys(declared, isPublic)) do
    it("name what " .. name .. " exports, and no more", function()
      assert.same(sortedKeys(require(name), isPublic), sortedKeys(declared[name], isPublic))
    end)
  end

  it("name the methods of the runtime's objects, and no more", function()
    local streams, task = require "moonbox.core.stream", require "moonbox.core.task"
    local link <close> = require("moonbox.core.link").new((streams.socketPair()))
    local replacement <close> = require("moonbox.core.fs").replace(harness.folder() .. "/file")
    local child = require("moonbox.core.child").spawn { argv = { "true" }, streams = { false, false, false } }
    local transfer <close> = require("moonbox.extension.http").start { headers = {} }
    child:wait()
    local objects = {
      streams.standard(0),
      task.current(),
      task.event(),
      link,
      link:open "jobs",
      replacement,
      child,
      transfer,
    }
    for _, object in ipairs(objects) do
      local methods = table.concat(sortedKeys(getmetatable(object), isPublic), " ")
      assert.matches("\n" .. methods .. "\n", "\n" .. table.concat(classes, "\n") .. "\n", 1, true)
    end
  end)
end)
