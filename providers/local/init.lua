---The `local` provider: a folder per sandbox, and processes of this machine. It isolates nothing.
local child = require "moonbox.core.child"
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local guest = require "moonbox.host.guest"
local leftovers = require "moonbox.host.leftovers"
local schema = require "moonbox.schema"
local state = require "moonbox.state"
local system = require "moonbox.core.system"

---A variable whose name has one of these as a word is taken for a credential.
local credentialWords = {
  KEY = true,
  APIKEY = true,
  TOKEN = true,
  SECRET = true,
  SECRETS = true,
  PASSWORD = true,
  PASS = true,
  PASSWD = true,
  PAT = true,
  PASSPHRASE = true,
  CREDENTIAL = true,
  CREDENTIALS = true,
  PGPASSWORD = true,
}

---@param name string
---@return boolean
local function isSecret(name)
  -- Git's settings by number, which fail where one of a pair is missing.
  if name:find "^GIT_CONFIG_KEY_%d+$" then
    return false
  end
  for word in name:upper():gmatch "%w+" do
    if credentialWords[word] then
      return true
    end
  end
  local secrets = package.loaded["moonbox.network.secret"]
  return secrets ~= nil and secrets.variables[name] ~= nil
end

---@param host table<string, string>
---@return table<string, string>
local function commandEnvironment(host)
  local kept = {}
  for name, value in pairs(host) do
    kept[name] = not isSecret(name) and value or nil
  end
  kept.PWD, kept.OLDPWD = nil, nil
  return kept
end

---@param folder string
local function prepare(folder)
  fs.makeDir(folder .. "/workspace")
  fs.makeDir(guest.jobsFolder(folder), state.PRIVATE_FOLDER)
end

---A guest that is killed leaves its processes, and the folder of its host commands.
---@param folder string
local function clearLeftovers(folder)
  leftovers.kill(folder)
  local prefix = (".moonbox-commands-%x-"):format(guest.mark(folder))
  for _, place in ipairs { "/dev/shm", "/tmp" } do
    for _, name in ipairs(errors.orNil(fs.list, place) or {}) do
      local found = name:sub(1, #prefix) == prefix and fs.stat(place .. "/" .. name)
      if found and found.uid == system.ids() then
        fs.remove(place .. "/" .. name)
      end
    end
  end
end

require("moonbox.registry").register("local", function(context)
  ---@param spec moonbox.SandboxSpec
  ---@return moonbox.Instance
  local function instance(spec)
    local folder = spec.directory
    ---@type moonbox.Launcher
    local function launch(argv, streams)
      argv[1] = guest.program
      argv[#argv + 1] = "--jobs=" .. guest.jobsFolder(folder)
      argv[#argv + 1] = "--mark=" .. guest.mark(folder)
      return child.spawn { argv = argv, env = {}, cwd = "/", streams = streams }
    end
    return {
      workingDirectory = (fs.realPath(folder) or folder) .. "/workspace",
      env = commandEnvironment(context.env),
      connect = function()
        return guest.connect(spec, launch, clearLeftovers)
      end,
      stop = function()
        guest.stop(folder, function()
          clearLeftovers(folder)
        end)
      end,
      exposePort = function(port)
        return { url = ("http://127.0.0.1:%d"):format(port) }
      end,
      raw = function()
        return { directory = folder }
      end,
    }
  end

  return guest.provider(context, {
    capabilities = { edgeEgressEnforcement = false, previewUrls = true },
    ownFiles = {
      names = { "workspace" },
      places = function(spec)
        return { { name = "workspace", path = instance(spec).workingDirectory } }
      end,
      afterStop = clearLeftovers,
    },
    options = { directory = schema.text },
    destroy = function(id)
      local folder = context.directory .. "/" .. id
      guest.destroy(folder, function()
        clearLeftovers(folder)
      end)
    end,
    doctor = function()
      return "commands run as you, with no isolation"
    end,
  }, prepare, instance)
end)
