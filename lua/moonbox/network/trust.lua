---The files by which a sandbox's programs come to trust the gateway's roots.
local tables = require "moonbox.tables"

---The guest reads "environment" here.
local TRUST_FOLDER = "/run/moonbox"
local BUNDLE = TRUST_FOLDER .. "/bundle.pem"

---Where programs look for roots when no variable tells them.
local bundles = {
  "/etc/ssl/certs/ca-certificates.crt",
  "/etc/ssl/cert.pem",
  "/etc/ssl/ca-bundle.pem",
  "/etc/pki/tls/certs/ca-bundle.crt",
  "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
}
local javaStores = {
  "/etc/ssl/certs/java/cacerts",
  "/etc/pki/ca-trust/extracted/java/cacerts",
  "/opt/java/openjdk/lib/security/cacerts",
}

---An image's package manager builds its bundles anew from here. Java's takes one root from each file.
local ANCHOR = "/usr/local/share/ca-certificates/moonbox-%.12s.crt"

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

---@param bundle string
---@param own string
---@param hasImage boolean Its bundles are its own, and get `own` added.
---@return moonbox.extension.Overlay
return function(bundle, own, hasImage)
  local sha256, covers, anchors = require("moonbox.core.system").sha256, {}, {}
  for root in own:gmatch ".-END CERTIFICATE%-+\n" do
    tables.append(anchors, { ANCHOR:format(sha256(root)), root })
  end
  for name, places in pairs { cacerts = javaStores, ["bundle.pem"] = hasImage and {} or bundles } do
    for _, path in ipairs(places) do
      tables.append(covers, { name, path })
    end
  end
  return {
    folder = TRUST_FOLDER,
    stamp = "." .. sha256(own .. #bundle),
    files = {
      ["bundle.pem"] = bundle,
      ["own.pem"] = own,
      cacerts = require("moonbox.extension.tls").javaStore(bundle),
      environment = table.concat(environment, "\0") .. "\0",
    },
    covers = covers,
    addition = hasImage and own or nil,
    extended = bundles,
    merged = "bundle.pem",
    created = anchors,
    linked = "/etc/ssl/certs", -- a Java that is installed later fills its store from these links
  }
end
