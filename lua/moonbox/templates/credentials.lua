---Takes the credentials out of git's own files, as a workspace is stored.
local errors = require "moonbox.errors"

local credentials = {}

local sshSchemes = { "ssh", "git+ssh", "ssh+git" }
local secretNames = { "^extraheader$", "pass$", "passw", "passphrase", "token", "secret", "api%-?key" }
local escapes = { ["\\"] = "\\\\", ['"'] = '\\"', ["\n"] = "\\n", ["\t"] = "\\t", ["\b"] = "\\b" }

---Only ssh keeps its user name: elsewhere a token often stands in that place.
---@param text string
---@return string
local function withPlainUrls(text)
  return (
    text:gsub("()://([^/%s]*)@", function(position, user)
      for _, scheme in ipairs(sshSchemes) do
        if text:sub(math.max(position - #scheme, 1), position - 1):lower() == scheme then
          return "://" .. user:match "^[^:]*" .. "@"
        end
      end
      return "://"
    end)
  )
end

---@param section string
---@param name string
---@return boolean
local function isSecret(section, name)
  for _, pattern in ipairs(section ~= "alias" and secretNames or {}) do
    if name:find(pattern) then
      return true
    end
  end
  return section == "credential"
end

---@param name string
---@param value string
---@return string
local function plainValue(name, value)
  if name == "proxy" then -- it needs no scheme
    return (value:match "^%w+://" or "") .. (value:match "^.*@(.*)" or value:gsub("^%w+://", ""))
  end
  return withPlainUrls(value)
end

---@param section string
---@param subsection string Empty, or after a dot.
---@return string
local function header(section, subsection)
  return subsection == "" and ("[%s]\n"):format(section)
    or ('[%s "%s"]\n'):format(section, (subsection:sub(2):gsub('[\\"]', escapes)))
end

---@param name string
---@param value? string
---@return string
local function line(name, value)
  if not value then
    return ("\t%s\n"):format(name)
  end
  local quote = (value:find "[#;\r]" or value:find "^%s" or value:find "%s$") and '"' or ""
  return "\t" .. name .. " = " .. quote .. value:gsub('[\\"\n\t\b]', escapes) .. quote .. "\n"
end

---Written anew, and so without comments, in which old credentials tend to stay.
---@param entries { key: string, value?: string }[]
---@return string
local function plainSettings(entries)
  local lines, latest = {}, nil
  for _, entry in ipairs(entries) do
    local section, subsection = entry.key:match "^([^.]*)(.*)%."
    local name = entry.key:match "^.*%.(.*)"
    if section and not isSecret(section, name) then
      local heading = header(section, withPlainUrls(subsection))
      lines[#lines + 1] = heading ~= latest and heading or nil
      lines[#lines + 1] = line(name, entry.value and plainValue(name, entry.value))
      latest = heading
    end
  end
  return table.concat(lines)
end

---@param kind "settings"|"log"
---@param path string On the host.
---@param text string
---@return string
function credentials.remove(kind, path, text)
  if kind == "log" then
    return withPlainUrls(text)
  end
  local entries, problem = require("moonbox.extension.patch").settings(text)
  if not entries and (path:find "/config$" or path:find "/config%.worktree$") then
    errors.raise(
      "invalid_options",
      ("cannot keep credentials out of the workspace: %s is malformed: %s"):format(path, problem)
    )
  end
  return plainSettings(entries or {})
end

return credentials
