---The rules of the nested backend options.
local duration = require "moonbox.duration"
local schema = require "moonbox.schema"

local rules = {}

---@type moonbox.Rule
local function absolutePath(value, path)
  return schema.text(value, path) or (value:sub(1, 1) ~= "/" and "an absolute path" or nil)
end

rules.volumes = schema.list(
  schema.requiring(
    { name = schema.text, mountPath = absolutePath, readOnly = "boolean" },
    { "name", "mountPath" }
  )
)

rules.mounts = schema.list(schema.requiring({
  source = schema.text,
  mountPoint = absolutePath,
  mode = schema.oneOf { "ro", "rw", "overlay" },
}, { "source", "mountPoint" }))

local policyShape = schema.requiring({
  type = schema.oneOf { "ttl-idle", "ttl-max-age", "date" },
  value = "string",
  action = schema.oneOf { "delete", "stop" },
}, { "type", "value", "action" })

rules.lifecycle = {
  expirationPolicies = schema.list(function(policy, path)
    schema.check(policy, policyShape, path)
    local form = policy.type == "date" and require "moonbox.timestamp" or duration
    schema.checkField(policy.value, form.rule, path, "value")
  end),
}

return rules
