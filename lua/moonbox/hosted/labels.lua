---What a hosted sandbox is told at its creation, as labels that any service takes: up to 63 lower-case
---letters, digits and hyphens. Code in the sandbox cannot change them.
local identity = require "moonbox.identity"
local json = require "moonbox.core.json"
local system = require "moonbox.core.system"
local tables = require "moonbox.tables"

local labels = {}

labels.CLAIM = "moonbox-claim"
labels.EDIT = "moonbox-policy-edit"

local FACTS = "moonbox-facts-"
local BYTES_PER_LABEL = 31
local LONGEST_SCOPE = 120
local DIGEST_DIGITS = 7 -- E2B has room for no more

---@class moonbox.hosted.Facts
---@field claim string Tells this sandbox from others that have had its id.
---@field createdAt integer
---@field policy string The digest of its definition's network policy at the time.
---@field session? string
---@field scope? string
---@field throwaway? boolean

---@param written? any A policy in portable form, which holds no secret, or `{ digest }` in its place.
---@return string
function labels.digest(written)
  return type(written) == "table" and written.digest
    or system.sha256(identity.canonical(written)):sub(1, DIGEST_DIGITS)
end

---@param facts moonbox.hosted.Facts
---@param others? table<string, string>
---@return table<string, string>
function labels.encode(facts, others)
  local made = tables.copy(others or {}, { [labels.CLAIM] = facts.claim })
  local scope = facts.scope and #facts.scope <= LONGEST_SCOPE and utf8.len(facts.scope) and facts.scope
  local text = json.encode {
    facts.createdAt,
    facts.policy,
    facts.throwaway or false,
    facts.session or false,
    scope or false,
  }
  for index = 1, math.ceil(#text / BYTES_PER_LABEL) do
    made[FACTS .. index] = text
      :sub((index - 1) * BYTES_PER_LABEL + 1, index * BYTES_PER_LABEL)
      :gsub(".", function(byte)
        return ("%02x"):format(byte:byte())
      end)
  end
  return made
end

---@param given? table<string, string>
---@return moonbox.hosted.Facts? # Nil for a sandbox that moonbox did not make.
function labels.decode(given)
  local pieces = {}
  while given and given[FACTS .. #pieces + 1] do
    pieces[#pieces + 1] = given[FACTS .. #pieces + 1]
  end
  local text = table.concat(pieces):gsub("%x%x", function(digits)
    return string.char(tonumber(digits, 16))
  end)
  local ok, list = pcall(json.decode, text)
  if not (given and given[labels.CLAIM] and ok and type(list) == "table") then
    return nil
  end
  return {
    claim = given[labels.CLAIM],
    createdAt = list[1],
    policy = list[2],
    throwaway = list[3],
    session = list[4] or nil,
    scope = list[5] or nil,
  }
end

return labels
