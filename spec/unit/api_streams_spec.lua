local api = require "moonbox.api"
local harness = require "spec.support.harness"
local retry = require "moonbox.api.retry"
local splitters = require "moonbox.extension.splitter"

-- A source that gives the text in pieces of random sizes.
local function scattered(text)
  local at = 1
  return {
    read = function()
      local piece = text:sub(at, at + math.random(0, 9))
      at = at + #piece
      return piece ~= "" and piece or nil
    end,
  }
end

local function all(iterator)
  local found = {}
  for first, second in iterator do
    found[#found + 1] = { first, second }
  end
  return found
end

local function randomBytes()
  return (
    ("x"):rep(math.random(0, 40)):gsub(".", function()
      return string.char(math.random(0, 255))
    end)
  )
end

describe("moonbox.api", function()
  math.randomseed(8)

  it("gives the same envelopes and lines wherever the chunks fall", function()
    for _ = 1, 100 do
      local envelopes, lines, framed, lined = {}, {}, "", ""
      for index = 1, math.random(0, 6) do
        local bytes, flags = randomBytes(), math.random(0, 255)
        envelopes[index], lines[index] = { bytes, flags }, { (bytes:gsub("[\r\n]", "")) }
        framed = framed .. string.pack(">Bs4", flags, bytes)
        lined = lined .. lines[index][1] .. (flags % 2 == 0 and "\n" or "\r\n")
      end
      assert.same(envelopes, all(api.envelopes(scattered(framed))))
      assert.same(lines, all(api.lines(scattered(lined))))
    end
  end)

  it("reads server-sent events", function()
    local text = ": ping\n\nevent: lost\n\ndata:a\ndata:  b\nid: 1\n\nevent: exit\r\ndata: {}\r\n\r\ndata\n\n"
    assert.same(
      { { "message", "a\n b" }, { "exit", "{}" }, { "message", "" } },
      all(api.events(scattered(text)))
    )
  end)

  it("raises for a stream that ends inside a message", function()
    for form, text in pairs { lines = "a\nb", envelopes = "\0\0\0\0\2a", events = "data: a\n" } do
      assert.equal("unavailable", harness.failure(all, api[form](scattered(text))).code)
    end
  end)

  it("refuses a message over the limit before it has all come", function()
    for form, texts in pairs { line = { "abcd\n", "abcde" }, envelope = { "\0\0\0\0\4abcd", "\0\0\0\0\5" } } do
      local splitter <close> = splitters.new(4)
      splitter:add(texts[1] .. texts[2])
      assert.equal("abcd", (splitter[form](splitter)))
      assert.equal("io_failed", harness.failure(splitter[form], splitter).code)
    end
  end)

  it("reads Retry-After as seconds or as a date", function()
    assert.equal(2000, retry.parseDelay "2")
    assert.equal(0, retry.parseDelay "Sun, 06 Nov 1994 08:49:37 GMT")
    assert.near(3600000, retry.parseDelay(os.date("!%a, %d %b %Y %H:%M:%S GMT", os.time() + 3600)), 60000)
    assert.is_nil(retry.parseDelay "soon")
  end)
end)
