---Makes a container's programs trust the gateway's roots.
local files = require "moonbox.container.files"

local trust = {}

local LARGEST_BUNDLE = 8 << 20

---What cannot be changed is left: the sandbox may do as it likes with its own files.
---@param link moonbox.Transport
---@param overlay moonbox.extension.Overlay
local function addToOwnFiles(link, overlay)
  local addition, hasMerged = assert(overlay.addition), false
  for _, path in ipairs(overlay.extended) do
    local text = files.read(link, path, LARGEST_BUNDLE)
    if text and not hasMerged then
      overlay.files[overlay.merged], hasMerged = overlay.files[overlay.merged] .. text, true
    end
    if text and not text:find(addition, 1, true) then
      pcall(files.write, link, path, "\n" .. addition, true)
    end
  end
  for index = 1, #overlay.created, 2 do
    pcall(files.write, link, overlay.created[index], overlay.created[index + 1])
  end
  for index = 1, #overlay.covers, 2 do
    local name, path = overlay.covers[index], overlay.covers[index + 1]
    local before, aside = files.read(link, path, LARGEST_BUNDLE), path .. ".before-moonbox"
    if before and (files.read(link, aside, LARGEST_BUNDLE) or pcall(files.write, link, aside, before)) then
      pcall(files.write, link, path, overlay.files[name])
    end
  end
end

---@param link moonbox.Transport
---@param bundle string All roots.
---@param own string Those of them that no image has.
function trust.install(link, bundle, own)
  local overlay = require "moonbox.network.trust"(bundle, own, true)
  addToOwnFiles(link, overlay)
  -- The variables come last, since they name the other files.
  for _, name in ipairs { "bundle.pem", "own.pem", "cacerts", "environment" } do
    files.write(link, overlay.folder .. "/" .. name, overlay.files[name])
  end
end

return trust
