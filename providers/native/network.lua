---How a gateway reaches into a native sandbox.
local guest = require "moonbox.host.guest"

local network = {}

---The guest reads "environment" here; see plan.lua.
local TRUST_FOLDER = "/run/moonbox"
local BUNDLE = TRUST_FOLDER .. "/bundle.pem"

---Where programs look for roots when no variable tells them. Java's own file is a link to one.
-- stylua: ignore
local covers = {
  "bundle.pem", "/etc/ssl/certs/ca-certificates.crt",
  "bundle.pem", "/etc/ssl/cert.pem",
  "bundle.pem", "/etc/ssl/ca-bundle.pem",
  "bundle.pem", "/etc/pki/tls/certs/ca-bundle.crt",
  "bundle.pem", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
  "cacerts", "/etc/ssl/certs/java/cacerts",
  "cacerts", "/etc/pki/ca-trust/extracted/java/cacerts",
  "cacerts", "/opt/java/openjdk/lib/security/cacerts",
}

---For programs that bring roots of their own.
local environment = {
  "NODE_EXTRA_CA_CERTS=" .. TRUST_FOLDER .. "/own.pem",
  "DENO_CERT=" .. TRUST_FOLDER .. "/own.pem",
  "SSL_CERT_FILE=" .. BUNDLE,
  "CURL_CA_BUNDLE=" .. BUNDLE,
  "REQUESTS_CA_BUNDLE=" .. BUNDLE,
  "PIP_CERT=" .. BUNDLE,
  "GIT_SSL_CAINFO=" .. BUNDLE,
  "CARGO_HTTP_CAINFO=" .. BUNDLE,
  "AWS_CA_BUNDLE=" .. BUNDLE,
  "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH=" .. BUNDLE,
}

---@param folder string
---@return string
function network.lookupsFile(folder)
  return guest.jobsFolder(folder) .. "/lookups"
end

---@param folder string
---@return moonbox.Plumbing?
function network.open(folder)
  local process = require("moonbox.core.child").holderOf(guest.jobsFolder(folder))
  if not process then
    return nil
  end
  local plumbing = { id = tostring(process:pid()) }

  function plumbing.wait()
    process:wait()
  end

  function plumbing.attach(gateway)
    local attached = require("moonbox.extension.plumbing").attach(process)
    plumbing.netfilter = attached.netfilter -- closing it now would wait for the kernel
    for _, family in ipairs(attached) do
      gateway:accept(family.listener)
      gateway:receive(family.datagrams, family.raw)
    end
  end

  function plumbing.connect(port)
    return require("moonbox.extension.plumbing").connect(process, port)
  end

  function plumbing.trust(bundle, own)
    require("moonbox.extension.plumbing").overlay(process, {
      folder = TRUST_FOLDER,
      stamp = "." .. require("moonbox.core.system").sha256(own .. #bundle),
      covers = covers,
      files = {
        ["bundle.pem"] = bundle,
        ["own.pem"] = own,
        cacerts = require("moonbox.extension.tls").javaStore(bundle),
        environment = table.concat(environment, "\0") .. "\0",
      },
    })
  end

  return plumbing
end

return network
