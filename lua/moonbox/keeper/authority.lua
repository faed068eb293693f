---The sandbox's certificate authority: the gateway signs with it, and the sandbox trusts it.
local errors = require "moonbox.errors"
local fs = require "moonbox.core.fs"
local policies = require "moonbox.network.policy"
local state = require "moonbox.state"
local tls = require "moonbox.extension.tls"

local authority = {}

local LARGEST_BUNDLE = 8 << 20
local DEBIAN_ROOTS = "/etc/ssl/certs"
local DEBIAN_BUNDLE = DEBIAN_ROOTS .. "/ca-certificates.crt"
local otherBundles = { "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem" }

---@param variables table<string, string>
---@return string text
---@return string? path
local function hostRoots(variables)
  for _, path in ipairs { variables.SSL_CERT_FILE or DEBIAN_BUNDLE, table.unpack(otherBundles) } do
    local text = fs.readFile(path, LARGEST_BUNDLE)
    if text then
      local blocks = {} -- a bundle may hold a key as well
      for block in text:gmatch "%-%-%-%-%-BEGIN CERTIFICATE%-%-%-%-%-[^-]*%-%-%-%-%-END CERTIFICATE%-%-%-%-%-" do
        blocks[#blocks + 1] = block .. "\n"
      end
      return table.concat(blocks), path
    end
  end
  return "", nil
end

---The key stays on the disk, so that programs which run on trust the next keeper too.
---@param keeper moonbox.Keeper
---@param settings moonbox.TlsSettings
---@return string certificate
local function startEngine(keeper, settings)
  local path = keeper.folder .. "/network/authority.pem"
  settings.authority = fs.readFile(path)
  local engine = tls.engine(settings)
  if not engine then
    settings.authority = tls.newAuthority()
    require("moonbox.host.fs").writeFile(path, settings.authority, { mode = state.PRIVATE_FILE })
    engine = assert(tls.engine(settings))
  end
  keeper.gateway:useTls(engine)
  return settings.authority:match "%-%-%-%-%-BEGIN CERTIFICATE.*"
end

---@param keeper moonbox.Keeper
---@param order moonbox.KeeperOrder
---@param variables table<string, string>
function authority.install(keeper, order, variables)
  local own, opens = order.roots or "", policies.hasRules(order.policy)
  local stamp = ("%s\0%s\0%s\0%s"):format(opens, variables.SSL_CERT_FILE, variables.SSL_CERT_DIR, own)
  if stamp == keeper.trustStamp then
    return
  elseif tls.countCertificates(own) < 0 then
    errors.raise("invalid_options", "the network policy's caFile holds a malformed certificate")
  end
  local bundle, bundlePath = hostRoots(variables)
  if opens then
    -- Debian has the same roots in a folder, from which OpenSSL reads only the one that it needs.
    own = own
      .. startEngine(keeper, {
        roots = (bundlePath == DEBIAN_BUNDLE and "" or bundle) .. own,
        rootsFolder = variables.SSL_CERT_DIR or DEBIAN_ROOTS,
      })
  end
  keeper.plumbing.trust(bundle .. own, own)
  keeper.trustStamp = stamp
end

return authority
