---Finds what a project's tests need from this host beyond its system folders.
---
---Of a toolchain only the folders of programs and libraries are taken. Its settings and logins
---(etc/npmrc, pip.conf, credentials.toml) lie beside those. None of the project's own code is run.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"
local programs = require "moonbox.host.programs"
local tables = require "moonbox.tables"

local toolchains = {}

local SANDBOX_HOME = "/home/user"
local ASK_TIMEOUT_MS = 20000

---@class moonbox.Needs
---@field project string
---@field kinds string[]
---@field mounts { source: string, mountPoint: string, mode?: string }[]
---@field programs string[] Folders for the front of PATH.
---@field envs table<string, string>
local Needs = {}
Needs.__index = Needs

---@param path string
---@return string?
local function typeOf(path)
  return (errors.orNil(fs.stat, path, true) or {}).type
end

---@param path string
---@return boolean
local function isInSystem(path)
  return (path:find "^/usr/" or path:find "^/s?bin/" or path:find "^/lib%w*/") ~= nil
end

---What a program on PATH prints. A version manager's stand-in picks the version for this folder.
---@param argv string[]
---@return string?
local function ask(argv)
  argv[1] = programs.find(argv[1])
  local options = { argv = argv, timeoutMs = ASK_TIMEOUT_MS, env = { RUSTUP_AUTO_INSTALL = "0" } }
  local result = argv[1] and require("moonbox.host.process").run(options)
  return result and result.exitCode == 0 and result.stdout:match "^/[^\r\n]*" or nil
end

---@param source string
---@param mountPoint? string
---@param mode? string
function Needs:mount(source, mountPoint, mode)
  mountPoint = mountPoint or source
  for _, mount in ipairs(self.mounts) do
    if mount.mountPoint == mountPoint then
      return
    end
  end
  if typeOf(paths.resolve(source, self.project)) and not isInSystem(mountPoint) then
    self.mounts[#self.mounts + 1] = { source = source, mountPoint = mountPoint, mode = mode }
  end
end

---@param folder string
function Needs:addToPath(folder)
  local isDefault = folder:find "^/usr/s?bin$" or folder:find "^/usr/local/s?bin$" or folder:find "^/s?bin$"
  if not (isDefault or tables.contains(self.programs, folder)) then
    table.insert(self.programs, folder)
  end
end

---Takes the installation that a program belongs to.
---@param program? string
---@param landmark? string What such an installation has, since a project's files may have named it.
---@return string? prefix
function Needs:install(program, landmark)
  local real = program and fs.realPath(program)
  local prefix = real and real:match "^(/.+)/bin/[^/]+$"
  if not prefix or (landmark and not typeOf(prefix .. "/" .. landmark)) then
    return nil
  end
  for _, name in ipairs { "bin", "lib", "lib64", "libexec", "include" } do
    self:mount(prefix .. "/" .. name)
  end
  self:addToPath(prefix .. "/bin")
  return prefix
end

---@param name string
---@return boolean # A link could lead anywhere on the host, and does not count.
function Needs:hasFolder(name)
  return (fs.stat(self.project .. "/" .. name) or {}).type == "directory"
end

---@param interpreter? string
function Needs:python(interpreter)
  local real = interpreter and fs.realPath(interpreter)
  for _, name in ipairs(real and fs.list(paths.resolve("../../lib", real)) or {}) do
    local prefix = name:find "^p[yp]%a+3" and self:install(real, "lib/" .. name .. "/os.py")
    if prefix then
      return prefix, name
    end
  end
end

---An environment's scripts name its path on the host, so it keeps that.
---@param folder string
function Needs:virtualEnvironment(folder)
  for _, name in ipairs { "bin", "lib", "pyvenv.cfg" } do
    if not (fs.stat(folder .. "/" .. name) or {}).target then
      self:mount(folder .. "/" .. name)
    end
  end
  self:addToPath(folder .. "/bin")
  self.envs.VIRTUAL_ENV = folder
  local base = (fs.readFile(folder .. "/pyvenv.cfg") or ""):match "home%s*=%s*([^\r\n]+)"
  local prefix = base and (self:python(base .. "/python3") or self:python(base .. "/python"))
  local named = prefix and base:match "^(/.+)/bin$"
  for _, name in ipairs(named and fs.realPath(named) == prefix and { "bin", "lib" } or {}) do
    self:mount(prefix .. "/" .. name, named .. "/" .. name) -- as uv names it, through a link
  end
end

local kinds = {}

function kinds.Python(needs)
  local environment = paths.variable "VIRTUAL_ENV"
  for _, name in ipairs { ".venv", "venv" } do
    local folder = needs.project .. "/" .. name
    if needs:hasFolder(name) and typeOf(folder .. "/pyvenv.cfg") == "file" then
      environment = environment or folder
      if not typeOf(folder .. "/pip.conf") and needs.project ~= "/workspace" then
        needs:mount(name, "/workspace/" .. name, "overlay")
      end
    end
  end
  -- An editable install names the project's place on the host.
  needs.envs.PYTHONPATH = needs:hasFolder "src" and "/workspace/src:/workspace" or "/workspace"
  if environment then
    return needs:virtualEnvironment(paths.resolve(environment))
  end
  local _, version = needs:python(ask { "python3", "-I", "-S", "-c", "import sys; print(sys.executable)" })
  local own = (paths.variable "HOME" or "") .. "/.local"
  if version and typeOf(own .. "/lib/" .. version) then -- from pip install --user
    needs:mount(own .. "/lib/" .. version, SANDBOX_HOME .. "/.local/lib/" .. version)
    needs:mount(own .. "/bin", SANDBOX_HOME .. "/.local/bin")
  end
end

function kinds.Node(needs)
  needs:install(ask { "node", "-p", "process.execPath" })
  if needs:hasFolder "node_modules" then
    needs:mount("node_modules", "/workspace/node_modules", "overlay")
  end
  needs.envs.npm_config_update_notifier = "false"
end

function kinds.Rust(needs)
  needs:install(ask { "rustup", "which", "cargo" } or programs.find "cargo", "lib/rustlib")
  local home = paths.variable "CARGO_HOME" or (paths.variable "HOME" or "") .. "/.cargo"
  needs:mount(home .. "/registry", SANDBOX_HOME .. "/.cargo/registry", "overlay")
  if (fs.readFile(needs.project .. "/Cargo.lock") or ""):find '"git%+' then
    needs:mount(home .. "/git", SANDBOX_HOME .. "/.cargo/git", "overlay")
  end
  -- The cache is filed under the name of any mirror that this sets.
  local settings = (fs.readFile(home .. "/config.toml") or ""):lower()
  if
    settings:find "replace%-with"
    and not (settings:find "token" or settings:find "@" or settings:find "%[env")
  then
    needs:mount(home .. "/config.toml", SANDBOX_HOME .. "/.cargo/config.toml")
  end
  needs.envs.CARGO_NET_OFFLINE = "true"
end

function kinds.C(needs)
  for _, program in ipairs { "cc", "gcc", "clang", "make", "cmake", "ninja", "meson" } do
    local prefix = needs:install(programs.find(program))
    for _, name in ipairs(prefix and program == "cmake" and fs.list(prefix .. "/share") or {}) do
      if name:find "^cmake" then
        needs:mount(prefix .. "/share/" .. name)
      end
    end
  end
end

local signs = {
  {
    "Python",
    "%.py$",
    "^pyproject%.toml$",
    "^requirements.*%.txt$",
    "^setup%.cfg$",
    "^tox%.ini$",
    "^pytest%.ini$",
    "^%.?venv$",
    "^%.python%-version$",
  },
  { "Node", "^package%.json$", "%.[cm]?js$" },
  { "Rust", "^Cargo%.toml$" },
  { "C", "%.c$", "^[Mm]akefile$", "^CMakeLists%.txt$", "^meson%.build$", "^configure" },
}

---@param project string
---@return string[]
local function kindsOf(project)
  local names, found = fs.list(project) or {}, {}
  for _, folder in ipairs { "src", "test", "tests" } do
    tables.append(names, fs.list(project .. "/" .. folder) or {})
  end
  for _, sign in ipairs(signs) do
    local matches = false
    for _, name in ipairs(names) do
      for index = 2, #sign do
        matches = matches or name:find(sign[index]) ~= nil
      end
    end
    found[#found + 1] = matches and sign[1] or nil
  end
  return found
end

---A project of no known kind gets every toolchain.
---@param project string The working directory.
---@return moonbox.Needs
function toolchains.find(project)
  local needs = setmetatable(
    { project = project, kinds = kindsOf(project), mounts = {}, programs = {}, envs = {} },
    Needs
  )
  for _, kind in ipairs(needs.kinds[1] and needs.kinds or { "Python", "Node", "Rust", "C" }) do
    kinds[kind](needs)
  end
  if needs.programs[1] then
    needs.envs.PATH = table.concat(needs.programs, ":")
      .. ":/usr/local/bin:/usr/bin:/bin:"
      .. SANDBOX_HOME
      .. "/.local/bin"
  end
  return needs
end

return toolchains
