---Finds out why this host would not make a sandbox, and what would mend it.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local system = require "moonbox.core.system"

local obstacles = {}

---@class moonbox.HostFacts
---@field read fun(path: string): string? A file's text.
---@field isRoot boolean
---@field program string

local INSTALLED_PROFILES = {
  ["/usr/bin/moonbox"] = "/usr/share/moonbox/apparmor/moonbox",
  ["/usr/local/bin/moonbox"] = "/usr/local/share/moonbox/apparmor/moonbox",
}

---A profile names its program's path, so a moonbox anywhere else gets one of its own, beside that.
---@param host moonbox.HostFacts
---@return string
local function apparmorFix(host)
  local steps = "allow them for this one program:\n    %s /etc/apparmor.d/%s\n"
    .. "    sudo apparmor_parser -r /etc/apparmor.d/%s"
  local installed = INSTALLED_PROFILES[host.program]
  if installed and host.read(installed) then
    return steps:format("sudo install -m 644 " .. installed, "moonbox", "moonbox")
  end
  local name = "moonbox-" .. system.sha256(host.program):sub(1, 8)
  local pattern = host.program:gsub('[%[%]{}*?^"\\]', "\\%0")
  local profile = ('abi <abi/4.0>, profile %s "%s" flags=(unconfined) { userns, }'):format(name, pattern)
  return steps:format(("echo %s | sudo tee"):format(require("moonbox.shell").quote(profile)), name, name)
end

local IN_CONTAINER = "start the container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined"
  .. " --security-opt systempaths=unconfined, or use the provider virtual, which needs no namespaces"

---@param message string What failed.
---@param host moonbox.HostFacts
---@return string? cause
---@return string? fix
function obstacles.identify(message, host)
  local function setting(name)
    return tonumber(host.read("/proc/sys/" .. name:gsub("%.", "/")) or "")
  end
  local refused = message:find "Operation not permitted" or message:find "Permission denied"
  local makingNamespaces = message:find "cannot make namespaces"
  local inContainer = host.read "/.dockerenv" or host.read "/run/.containerenv"
  if message:find "cannot set up /.*Too many levels of symbolic links" then
    return "a link in the sandbox's files lies on the way to a mount point",
      "name the place that the link leads to, or start without that mount and remove the link"
  elseif message:find "cannot set up /.*Read%-only file system" then
    return "a mount point cannot be made in a read-only folder",
      "choose one that exists, or one in another folder"
  elseif message:find "cannot map the owner of" then
    return "root can write through a mount only where the kernel can map the folder's owner",
      'use the mode "ro" or a folder on ext4, XFS or Btrfs, or run moonbox as the folder\'s owner'
  elseif message:find "cannot set up /merged%d*:" then
    return "the kernel will not make this overlay",
      "MOONBOX_HOME must be on ext4, XFS or Btrfs. An overlay mount must hold no other mount, and under root needs Linux 5.19"
  elseif message:find "cannot map subordinate ids" then
    return nil, "check /etc/subuid and /etc/subgid, and that newuidmap may gain privileges here"
  elseif makingNamespaces and setting "user.max_user_namespaces" == 0 then
    return "user namespaces are turned off (user.max_user_namespaces is 0)",
      "turn them on with `sudo sysctl user.max_user_namespaces=65536`"
  elseif makingNamespaces and message:find "No space left" then
    return "the limit on namespaces is reached",
      "stop some sandboxes, or raise the user.max_*_namespaces settings of sysctl"
  elseif makingNamespaces and not host.isRoot and setting "kernel.unprivileged_userns_clone" == 0 then
    return "user namespaces are kept for root (kernel.unprivileged_userns_clone is 0)",
      "allow them with `sudo sysctl kernel.unprivileged_userns_clone=1`"
  elseif
    refused
    and not host.isRoot
    and not inContainer
    and setting "kernel.apparmor_restrict_unprivileged_userns" == 1
  then
    return "AppArmor restricts user namespaces", apparmorFix(host)
  elseif refused and makingNamespaces and (host.read "/proc/self/status" or ""):find "\nSeccomp:%s*2" then
    return "a seccomp filter forbids new namespaces, as Docker's default one does", IN_CONTAINER
  elseif refused and message:find "cannot set up /proc:" then
    return "parts of /proc are masked, as in a Docker container, so the kernel gives no new one", IN_CONTAINER
  elseif
    host.isRoot
    and (refused and message:find "cannot map ids" or message:find "the attributes.*Invalid argument")
  then
    return "this root lacks the ids from 1879048192 on, as in a rootless container",
      "run moonbox as a user other than root"
  elseif refused and inContainer then
    return "this container forbids it", IN_CONTAINER
  elseif
    message:find "Function not implemented" or (makingNamespaces and message:find "Invalid argument")
  then
    return "the kernel lacks a feature",
      "the provider native needs Linux 5.15 or later, with user namespaces and seccomp"
  end
end

---@param failure any
---@return any
function obstacles.explain(failure)
  if not errors.is(failure) then
    return failure
  end
  local cause, fix = obstacles.identify(failure.message, {
    read = function(path)
      return errors.orNil(fs.readFile, path)
    end,
    isRoot = system.ids() == 0,
    program = system.executable(),
  })
  return errors.new(
    "unavailable",
    cause and ("%s (%s)"):format(cause, failure.message) or failure.message,
    fix
  )
end

return obstacles
