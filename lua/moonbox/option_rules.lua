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

local filesystemShape = schema.requiring({
  stat = "function",
  readFile = "function",
  readdir = "function",
  writeFile = "function",
  appendFile = "function",
  mkdir = "function",
  rm = "function",
  rename = "function",
}, { "stat", "readFile", "readdir" })

local mountShape = schema.requiring({
  source = function(value, path)
    return (type(value) == "table" and filesystemShape or schema.text)(value, path)
  end,
  mountPoint = absolutePath,
  mode = schema.oneOf { "ro", "rw", "overlay" },
}, { "source", "mountPoint" })

rules.mounts = schema.list(function(mount, path)
  schema.check(mount, mountShape, path)
  if type(mount.source) == "table" and mount.mode == "overlay" then
    schema.fail(path, 'has functions as its source, so its mode must be "ro" or "rw"')
  elseif type(mount.source) == "table" and mount.mode == "rw" and not mount.source.writeFile then
    schema.fail(path, 'has the mode "rw", so its source needs writeFile')
  end
end)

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
