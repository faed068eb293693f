---JSON bodies, and the forms that values take in them.
local join = require("moonbox.core.text").join
local json = require "moonbox.core.json"
local refusals = require "moonbox.serve.refusals"
local schema = require "moonbox.schema"

local wire = {}

local MOST_CONTROL_BYTES = 1 << 20
wire.MOST_MESSAGE_BYTES = 32 << 20

local lenient = { replaceInvalid = true } -- the names of files need not be UTF-8

---@param value any
---@return string
function wire.encode(value)
  return json.encode(value, lenient)
end

---@param size? number
---@param most integer
function wire.checkSize(size, most)
  if size and size > most then
    refusals.raise(413, ("the body is over the limit of %d MiB"):format(most >> 20))
  end
end

---@param text string
---@param rule moonbox.Rule
---@return table
function wire.decode(text, rule)
  text = text:sub(1, 3) == "\u{FEFF}" and text:sub(4) or text
  local value = json.decode(text:find "%S" and text or "{}")
  if type(value) ~= "table" or value[1] ~= nil then
    refusals.raise(400, "the body must be a JSON object")
  end
  return schema.options(value, rule, "the request")
end

---The body, which may be empty.
---@param request moonbox.serve.Request
---@param rule moonbox.Rule
---@param most? integer
---@return table
function wire.read(request, rule, most)
  most = most or MOST_CONTROL_BYTES
  wire.checkSize(tonumber(request.headers["content-length"]), most)
  local pieces, size = {}, 0
  for piece in request.exchange.read, request.exchange do
    pieces[#pieces + 1], size = piece, size + #piece
    wire.checkSize(size, most)
  end
  return wire.decode(join(pieces), rule)
end

---@param request moonbox.serve.Request
---@param status integer
---@param value? any
---@param headers? table<string, string?>
function wire.reply(request, status, value, headers)
  headers = headers or {}
  headers["Content-Type"] = value and "application/json"
  headers.Connection = (request.surplus or request.server.stopping) and "close" or nil
  request.exchange:respond(status, headers, value and wire.encode(value))
end

---A rule for a message of envd's, whose unknown fields are passed over as protobuf's are.
---@param fields table<string, moonbox.Rule>
---@param required? string[]
---@return moonbox.Rule
function wire.message(fields, required)
  ---@type moonbox.Rule
  local function known(value, path)
    if type(value) ~= "table" then
      return "an object"
    end
    for key, rule in pairs(fields) do
      if value[key] ~= nil then
        schema.checkField(value[key], rule, path, key)
      end
    end
  end
  return schema.requiring(known --[[@as table]], required or {})
end

---@param request moonbox.serve.Request
---@param name string
---@return integer?
function wire.wholeNumber(request, name)
  local text = request.query[name]
  return text
    and (
      text:find "^%d+$" and math.tointeger(tonumber(text))
      or error(refusals.new(400, ("%s must be a whole number"):format(name)))
    )
end

---@param ms integer Since 1970.
---@return string
function wire.time(ms)
  ms = math.max(-62135596800000, math.min(ms, 253402300799999)) -- the years 1 to 9999
  local text = os.date("!%Y-%m-%dT%H:%M:%S", ms // 1000) --[[@as string]]
  return ("%s%s.%03dZ"):format(("0"):rep(#"YYYY-MM-DDThh:mm:ss" - #text), text, ms % 1000)
end

---@param text string As RFC 3339 has it.
---@return number ms
function wire.parseTime(text)
  return require("moonbox.timestamp").parse(text)
    or error(refusals.new(400, ("%q is not a time such as 2030-01-31T12:00:00Z"):format(text:sub(1, 80))))
end

---Answers with one page of a list, newest first unless the query says otherwise.
---@generic T: { id: string, startedAt: integer }
---@param request moonbox.serve.Request
---@param items T[]
---@param describe fun(item: T): table
---@param pageSize? integer Where the query names none. Default: all.
function wire.replyWithPage(request, items, describe, pageSize)
  local order = request.query.order or "desc"
  schema.check(order, schema.oneOf { "asc", "desc" }, { subject = "order" })
  local limit = wire.wholeNumber(request, "limit") or pageSize or math.maxinteger
  schema.check(limit, schema.positive, { subject = "limit" })
  local after = request.query.nextToken ~= "" and request.query.nextToken or nil
  if after and not after:find "^%d+%-%w+$" then
    refusals.raise(400, "nextToken is not one that this server gave")
  end
  ---@type fun(a: string, b: string): boolean
  local function precedes(a, b)
    return a ~= b and (a < b) == (order == "asc")
  end
  local keys, byKey = {}, {}
  for _, item in ipairs(items) do
    local key = ("%015d-%s"):format(item.startedAt, item.id)
    if not after or precedes(after, key) then
      keys[#keys + 1], byKey[key] = key, item
    end
  end
  table.sort(keys, precedes)
  local page = json.array()
  for index = 1, math.min(limit, #keys) do
    page[index] = describe(byKey[keys[index]])
  end
  wire.reply(request, 200, page, { ["X-Next-Token"] = #keys > limit and keys[limit] or nil })
end

return wire
