---The contents of files, over plain HTTP, with memory that does not grow with them.
local accounts = require "moonbox.serve.accounts"
local contents = require "moonbox.sandbox.contents"
local filesystem = require "moonbox.serve.filesystem"
local json = require "moonbox.core.json"
local paths = require "moonbox.paths"
local refusals = require "moonbox.serve.refusals"
local url = require "moonbox.network.url"
local wire = require "moonbox.serve.wire"

local transfers = {}

local MOST_METADATA_KEY, MOST_METADATA_BYTES = 246, 4096
local ATTRIBUTE_PREFIX = "user." .. filesystem.LABEL_PREFIX

---@param request moonbox.serve.Request
---@return string
local function givenPath(request)
  local path = request.query.path
  return accounts.resolve(request, path ~= "" and path or error(refusals.new(400, "the query needs a path")))
end

---@type moonbox.serve.Handler
function transfers.download(request)
  local exchange, path = request.exchange, givenPath(request)
  local reader <close> = contents.reader(request.sandbox, filesystem.fields(request, path))
  local name = url.encode(select(2, paths.split(path)))
  local headers = {
    ["Content-Type"] = "application/octet-stream",
    ["Content-Disposition"] = "attachment; filename*=UTF-8''" .. name,
    ["X-Content-Type-Options"] = "nosniff",
  }
  local first = reader:read() or ""
  local piece = reader:read()
  if not piece then
    return exchange:respond(200, headers, first)
  end
  -- A file in /proc claims no size, and a log may grow meanwhile.
  local size = (reader.info.size or 0) > #first and reader.info.size or nil
  local left = (size or math.maxinteger) - #first
  exchange:begin(200, headers, size)
  exchange:write(first)
  while piece and left > 0 do
    exchange:write(#piece > left and piece:sub(1, left) or piece)
    left = left - #piece
    exchange:drain()
    piece = reader:read()
  end
  if not size or left <= 0 then -- else the file has shrunk, and the client must not take it as whole
    exchange:finish()
  end
end

---@param request moonbox.serve.Request
---@return string[] labels
---@return table<string, string>? metadata
local function metadataOf(request)
  local labels, metadata, size = {}, {}, 0
  for header, value in pairs(request.headers) do
    local key = header:match "^x%-metadata%-(.*)$"
    if key then
      size = size + #ATTRIBUTE_PREFIX + #key + #value
      if #key > MOST_METADATA_KEY or not key:find "^[!-<>-~]+$" or value:find "[^ -~]" then
        refusals.raise(
          400,
          ("metadata is printable ASCII, with keys of up to %d bytes"):format(MOST_METADATA_KEY)
        )
      elseif size > MOST_METADATA_BYTES then
        refusals.raise(400, ("the metadata is over the limit of %d bytes"):format(MOST_METADATA_BYTES))
      end
      labels[#labels + 1], metadata[key] = filesystem.LABEL_PREFIX .. key .. "=" .. value, value
    end
  end
  if labels[1] and not request.sandbox._instance.connect then
    refusals.raise(501, "a file's metadata needs a provider that runs moonbox's guest")
  end
  return labels, next(metadata) and metadata
end

---@param request moonbox.serve.Request
---@return boolean isForm
local function expectBody(request)
  local encoding = (request.headers["content-encoding"] or "identity"):lower()
  if encoding == "gzip" then
    request.exchange:expect "gzip"
  elseif encoding ~= "identity" then
    refusals.raise(415, "Content-Encoding must be gzip or identity")
  end
  local isForm = (request.headers["content-type"] or ""):lower():find "^multipart/form%-data" ~= nil
  if isForm then
    request.exchange:expect "form"
  end
  return isForm
end

local formEscapes = { ["%22"] = '"', ["%0D"] = "\r", ["%0A"] = "\n" }

---@param request moonbox.serve.Request
---@param name string Of a form's part.
---@param count integer How many parts came before it.
---@return string
local function targetOfPart(request, name, count)
  if (request.query.path or "") == "" then
    return accounts.resolve(
      request,
      name ~= "" and (name:gsub("%%%x%x", formEscapes)) or error(refusals.new(400, "a file has no name"))
    )
  elseif count > 0 then
    refusals.raise(400, "a form with several files takes no path: each goes to its filename")
  end
  return givenPath(request)
end

---Each file takes its place whole, or not at all.
---@type moonbox.serve.Handler
function transfers.upload(request)
  local exchange, most = request.exchange, request.server.settings.mostUploadBytes
  wire.checkSize(tonumber(request.headers["content-length"]), most)
  local labels, metadata = metadataOf(request)
  local written, size = json.array(), 0

  ---@param path string
  ---@return string? # The name of the form's next file.
  local function receive(path)
    local writer <close> =
      contents.writer(request.sandbox, filesystem.fields(request, path, { labels = labels }))
    written[#written + 1] =
      { name = select(2, paths.split(path)), type = "file", path = path, metadata = metadata }
    for piece, isName in exchange.read, exchange do
      size = size + #piece
      wire.checkSize(size, most)
      if isName then
        return piece
      end
      writer:write(piece)
    end
  end

  if expectBody(request) then
    ---@type string?
    local name = exchange:read() or error(refusals.new(400, 'the form has no part named "file"'))
    while name do
      name = receive(targetOfPart(request, name, #written))
    end
  else
    receive(givenPath(request))
  end
  wire.reply(request, 200, written)
end

return transfers
