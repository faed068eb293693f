---The `host` image: the host's system folders, read-only, with an /etc that is made up.
local fs = require "moonbox.core.fs"
local paths = require "moonbox.paths"

local image = {}

local systemFolders = { "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32" }

---All that is taken from the host's /etc: what programs in /usr need, and what holds no secret.
local sharedEtc = {
  "alternatives",
  "ld.so.cache",
  "localtime",
  "os-release",
  "protocols",
  "services",
  "mime.types",
  "fonts",
  "R",
  "texmf",
  "crypto-policies",
}

---Folders there of which only some entries are taken.
local partlySharedEtc = {
  ["ca-certificates"] = { "extracted" },
  pki = { "ca-trust" },
  ssl = { "certs", "openssl.cnf" },
  maven = { "m2.conf", "logging" },
}

local madeUpEtc = {
  passwd = "root:x:0:0:root:/root:/bin/bash\nuser:x:1000:1000:user:/home/user:/bin/bash\n"
    .. "nobody:x:65534:65534:nobody:/nonexistent:/bin/false\n",
  group = "root:x:0:\nuser:x:1000:\nnogroup:x:65534:\n",
  ["nsswitch.conf"] = "passwd: files\ngroup: files\nhosts: files dns\n",
  ["bash.bashrc"] = "PS1='\\u@\\h:\\w\\$ '\n",
}

---The part of /etc that describes the sandbox, which other images get too.
---@param steps table[]
function image.addOwnEtc(steps)
  steps[#steps + 1] = { "directory", "/etc" }
  steps[#steps + 1] = { "file", "/etc/hosts", "127.0.0.1 localhost sandbox\n::1 localhost\n" }
  steps[#steps + 1] = { "file", "/etc/hostname", "sandbox\n" }
  steps[#steps + 1] = { "file", "/etc/resolv.conf", "nameserver 127.0.0.53\n" }
  steps[#steps + 1] = { "symlink", "/etc/mtab", "/proc/self/mounts" }
end

---@param steps table[]
local function addEtc(steps)
  image.addOwnEtc(steps)
  for name, text in pairs(madeUpEtc) do
    steps[#steps + 1] = { "file", "/etc/" .. name, text }
  end
  ---@param name string
  local function share(name)
    steps[#steps + 1] = { "mirror", "/etc/" .. name, "/etc/" .. name }
  end
  for _, name in ipairs(sharedEtc) do
    share(name)
  end
  for folder, entries in pairs(partlySharedEtc) do
    if fs.stat("/etc/" .. folder) then
      steps[#steps + 1] = { "directory", "/etc/" .. folder }
      for _, entry in ipairs(entries) do
        share(folder .. "/" .. entry)
      end
    end
  end
  -- A JDK keeps its security settings there, and cannot start without them.
  local seen = {}
  for _, jdk in ipairs(fs.list "/usr/lib/jvm" or {}) do
    local name = jdk:match "^java%-%d+%-openjdk"
    if name and not seen[name] then
      seen[name] = true
      share(name)
    end
  end
end

---Covers the user's home and moonbox's state where they lie inside a system folder.
---@param steps table[]
---@param sandboxFolder string
local function hidePrivateFolders(steps, sandboxFolder)
  local found = {}
  for _, private in ipairs { sandboxFolder, paths.home(), paths.variable "HOME" } do
    local real = fs.realPath(private) or ""
    local top = real:match "^(/[^/]+)/"
    for _, folder in ipairs(systemFolders) do
      -- Some system users have a folder of programs as their home.
      found[#found + 1] = top == folder and not real:find "/s?bin$" and real .. "/" or nil
    end
  end
  -- One that lies in another needs no cover, and the sandbox's ids may not get as far.
  table.sort(found)
  local covered
  for _, real in ipairs(found) do
    if not (covered and real:sub(1, #covered) == covered) then
      covered, steps[#steps + 1] = real, { "mount", real:sub(1, -2), "tmpfs", "size=4k" }
    end
  end
end

---@param steps table[]
---@param sandboxFolder string
function image.addSteps(steps, sandboxFolder)
  for _, folder in ipairs(systemFolders) do
    steps[#steps + 1] = { "mirror", folder, folder }
  end
  hidePrivateFolders(steps, sandboxFolder)
  addEtc(steps)
  steps[#steps + 1] = { "directory", "/home" }
  steps[#steps + 1] = { "directory", "/var" }
  steps[#steps + 1] = { "symlink", "/var/tmp", "/tmp" }
end

return image
