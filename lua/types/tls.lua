---@meta moonbox.extension.tls

local tls = {}

---@class moonbox.TlsSettings
---@field authority? string As `newAuthority` gives it.
---@field roots string PEM.
---@field rootsFolder string More roots, under the names of their hashes.

---@return string # The key and the certificate, as PEM.
function tls.newAuthority() end

---@param pem string
---@return integer # -1 where one is malformed.
function tls.countCertificates(pem) end

---@param settings moonbox.TlsSettings
---@return userdata? # Nil where the authority is missing or damaged.
function tls.engine(settings) end

---@param pem string
---@return string # The same certificates as a Java trust store.
function tls.javaStore(pem) end

return tls
