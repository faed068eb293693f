local arguments = require "moonbox.cli.arguments"
local errors = require "moonbox.errors"

local POLL_MS = 200

---@param entry moonbox.NetworkDecision
---@return any[]
local function toRow(entry)
  local what = require("moonbox.network.pattern").join(entry.host, entry.port)
  return {
    require("moonbox.cli.output").time(entry.time),
    entry.decision,
    entry.method or entry.kind,
    what .. (entry.path or ""),
    entry.rule or "-",
    entry.reason or "",
  }
end

---Prints each new entry on a line of its own, until interrupted.
---@param sandbox moonbox.Sandbox
---@param options table
local function follow(sandbox, options)
  local output, since, seenThen = require "moonbox.cli.output", nil, 0
  while true do
    local skipped = 0
    for _, entry in ipairs(sandbox:networkLog { since = since }) do
      if entry.time == since and skipped < seenThen then
        skipped = skipped + 1
      else
        seenThen = entry.time == since and seenThen + 1 or 1
        since, skipped = entry.time, seenThen
        local json = options.json and require("moonbox.core.json").encode(entry) .. "\n"
        io.write(json or output.columns { toRow(entry) })
      end
    end
    io.stdout:flush()
    require("moonbox.core.task").sleep(POLL_MS)
  end
end

---@param options table
local function log(options)
  local sandbox = require("moonbox.cli.target").find(options)
  if options.follow then
    return follow(sandbox, options)
  end
  local headings = { "TIME", "DECISION", "KIND", "TO", "RULE", "REASON" }
  require("moonbox.cli.output").listing(options, sandbox:networkLog(), headings, toRow)
end

---In JSON a secret is `{ "variable": NAME, "format": FORMAT }`, as `inspect` shows it.
---@param text string
---@return any
local function decodePolicy(text)
  ---@param value any
  ---@param key any
  ---@param isHeader boolean
  ---@return any
  local function revive(value, key, isHeader)
    if type(value) ~= "table" then
      return value
    elseif isHeader and value.variable then
      return require("moonbox.network.secret").new(value.variable, value.format)
    end
    local made = {}
    for inner, item in pairs(value) do
      made[inner] = revive(item, inner, key == "headers")
    end
    return made
  end
  local ok, value = pcall(require("moonbox.core.json").decode, text)
  if not ok then
    arguments.misuse("the policy is not valid JSON: " .. errors.messageOf(value))
  end
  return revive(value, nil, false)
end

---@param options table
---@param words string[]
---@return any
local function policyFrom(options, words)
  local first = words[2]
  local isWhole = first
    and (first == "allow-all" or first == "deny-all" or first == "-" or first:find "^%s*{")
  if isWhole and (words[3] or options.allow or options.deny) then
    arguments.misuse "give one whole policy, or else hosts"
  elseif isWhole then
    return first == "-" and decodePolicy(io.read "a") or first:find "{" and decodePolicy(first) or first
  elseif not (first or options.allow or options.deny) then
    arguments.misuse("net set needs a policy", "see `moonbox net --help`")
  end
  local allow = options.allow or {}
  for _, host in ipairs(table.move(words, 2, #words, #allow + 1, allow)) do
    if host:lower():find "^allow[-_]?all$" or host:lower():find "^deny[-_]?all$" then
      arguments.misuse(host .. " is no host", "give allow-all or deny-all alone")
    end
  end
  return { allow = allow, deny = options.deny }
end

---@param options table
---@param words string[]
local function set(options, words)
  local policy = policyFrom(options, words)
  require("moonbox.schema").check(policy, require("moonbox.network.policy").rule, { subject = "the policy" })
  if type(policy) == "table" and policy.caFile then
    policy.caFile = require("moonbox.paths").resolve(policy.caFile)
  end
  local sandbox <close> = require("moonbox.cli.target").find(options)
  sandbox._onlyObserves = true
  require("moonbox.network.changes").set(sandbox, policy, "net set")
end

---@type moonbox.Verb
return {
  summary = "show what a sandbox's network allowed and refused, or change its policy",
  usage = "(log | set POLICY)",
  details = "POLICY replaces the one in force. It is allow-all, deny-all, the hosts to allow, a JSON object,\n"
    .. "or - for JSON on stdin.",
  sandbox = true,
  options = {
    arguments.json,
    { long = "follow", help = "with log: go on printing new decisions" },
    { long = "allow", value = "HOST", repeats = true, help = "with set: allow this host" },
    { long = "deny", value = "HOST", repeats = true, help = "with set: refuse this host" },
  },
  choices = { "log", "set" },
  least = 1,
  most = math.huge,
  main = function(options, words)
    if words[1] == "set" then
      set(options, words)
    elseif words[1] == "log" and not (words[2] or options.allow or options.deny) then
      log(options)
    else
      arguments.misuse("net takes log, or set and a policy", "see `moonbox net --help`")
    end
  end,
}
