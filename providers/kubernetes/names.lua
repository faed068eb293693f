---The names and labels of a sandbox's objects.
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local names = {}

names.ID, names.SCOPE, names.SERVER, names.DUE =
  "moonbox.id", "moonbox.scope", "moonbox.server", "moonbox.due"

---Two different texts get different names.
---@param text string
---@return string # Fit for an object's name and for a label's value.
function names.safe(text)
  if #text <= 63 and text:find "^[%l%d][%l%d-]*$" and not text:find "%-$" and not text:find "%-%-" then
    return text
  end
  return ("%s--%s"):format(
    ("x" .. text):lower():gsub("%W+", "-"):sub(1, 45):gsub("%-$", ""),
    system.sha256(text):sub(1, 16)
  )
end

---Of the Secret that stands for the sandbox.
---@param id string
---@return string
function names.secret(id)
  return "sandbox-" .. names.safe(id)
end

---Of the pod and the claim. Those of an earlier sandbox with this id may still be on their way out.
---@param id string
---@param secret? table A throwaway has none.
---@return string
function names.pod(id, secret)
  return names.secret(id) .. "." .. (secret and secret.metadata.uid:sub(1, 8) or "once")
end

---@param name string
---@param id string
---@param labels? table<string, string> The user's.
---@param secret? table The cluster removes what has lost its Secret.
---@return table
function names.metadata(name, id, labels, secret)
  return {
    name = name,
    labels = tables.copy(
      labels or {},
      { [names.ID] = names.safe(id), ["app.kubernetes.io/managed-by"] = "moonbox" }
    ),
    ownerReferences = secret
      and { { apiVersion = "v1", kind = "Secret", name = secret.metadata.name, uid = secret.metadata.uid } },
  }
end

return names
