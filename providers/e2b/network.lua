---Network policies as E2B's rules, and back. There an allowance beats a denial, so nothing that a
---policy denies may be among what is allowed.
local egress = require "moonbox.hosted.egress"
local subnet = require "moonbox.network.subnet"
local tables = require "moonbox.tables"

local network = {}

local EVERYWHERE = "0.0.0.0/0"
local MOST_RULED_HOSTS, MOST_HEADERS = 10, 20

---@param ranges moonbox.Subnet[]
---@param list string[]
---@return string[] list
local function addTexts(ranges, list)
  for _, range in ipairs(ranges) do
    list[#list + 1] = subnet.around(range.bytes, range.bits).text
  end
  return list
end

---@param plan moonbox.Egress
local function checkHeaders(plan)
  local hosts = tables.count(plan.headers)
  for host, headers in pairs(plan.headers) do
    if host:find "^%*" then
      egress.refuse("e2b", "headers for the pattern " .. host, "give each host its own rule")
    elseif hosts > MOST_RULED_HOSTS or tables.count(headers) > MOST_HEADERS then
      local limits = ("E2B takes headers for %d hosts, and %d for each"):format(
        MOST_RULED_HOSTS,
        MOST_HEADERS
      )
      egress.refuse("e2b", "so many headers", limits)
    end
  end
end

---@param policy moonbox.NetworkPolicy
---@return { allowOut: string[]?, denyOut: string[]?, rules: table? } lists
---@return moonbox.Egress
function network.plan(policy)
  local plan = egress.plan("e2b", policy)
  local holes = subnet.parseAll(plan.subnets.deny)
  checkHeaders(plan)
  if plan.denied[1] then
    egress.refuse(
      "e2b",
      "a denial of " .. plan.denied[1],
      "E2B denies only ranges: use subnets.deny, or list what is allowed"
    )
  elseif plan.open then
    return { denyOut = holes[1] and addTexts(holes, {}) }, plan
  elseif plan.allowed[1] and holes[1] then
    egress.refuse(
      "e2b",
      "subnets.deny beside allowed hosts",
      "on E2B a host is reached wherever its name leads: drop one of the two"
    )
  end
  for _, text in ipairs(type(policy) == "table" and policy.deny or {}) do
    local address = subnet.parse(text:match "^%[(.*)%]$" or text)
    if not address and plan.subnets.allow[1] then
      egress.refuse(
        "e2b",
        ("a denial of %s beside subnets.allow"):format(text),
        "put its addresses in subnets.deny"
      )
    end
    holes[#holes + 1] = address
  end
  local ranges = subnet.without(subnet.parseAll(plan.subnets.allow), holes)
  local allowed = addTexts(ranges, tables.copy(plan.allowed))
  return { allowOut = allowed[1] and allowed, denyOut = { EVERYWHERE } }, plan
end

---@param policy moonbox.NetworkPolicy
---@param env table<string, string>
---@return table network
---@return string[] secrets
function network.encode(policy, env)
  local encoded, plan = network.plan(policy)
  local secrets = {}
  for host, headers in pairs(plan.headers) do
    local values = {}
    for name, header in pairs(headers) do
      values[name] = egress.value(header, env, secrets)
    end
    encoded.rules = encoded.rules or {}
    encoded.rules[host] = { { transform = { headers = values } } }
  end
  return encoded, secrets
end

---Metadata cannot be changed, so an edit's seven digits are kept as a denied address of 240.0.0.0/4,
---which is reserved and leads nowhere.
---@param encoded table
---@param edit? string
function network.noteEdit(encoded, edit)
  if edit then
    local address = ("%d.%d.%d.%d/32"):format(string.pack(">I4", tonumber("f" .. edit, 16)):byte(1, 4))
    encoded.denyOut = tables.joined(encoded.denyOut or {}, { address })
  end
end

---@param text string
---@return string?
local function editIn(text)
  local range = subnet.parse(text)
  local bytes = range and subnet.ipv4Bits(range) == 32 and range.bytes
  return bytes and ("%08x"):format((string.unpack(">I4", bytes, -4))):match "^f(.*)" or nil
end

---@param detail table As E2B describes a sandbox.
---@return moonbox.NetworkPolicy # Less its headers.
---@return string? edit
function network.decode(detail)
  local lists, isClosed, denied, edit = detail.network or {}, detail.allowInternetAccess == false, {}, nil
  for _, text in ipairs(lists.denyOut or {}) do
    local found = editIn(text)
    isClosed, edit, denied[#denied + 1] =
      isClosed or text == EVERYWHERE, found or edit, not found and text or nil
  end
  if not isClosed then
    return denied[1] and { allow = { "*" }, subnets = { deny = denied } } or "allow-all", edit
  end
  local hosts, ranges = {}, {}
  for _, text in ipairs(lists.allowOut or {}) do
    table.insert(text:find "/" and ranges or hosts, text)
  end
  return (hosts[1] or ranges[1]) and { allow = hosts, subnets = ranges[1] and { allow = ranges } }
    or "deny-all",
    edit
end

return network
