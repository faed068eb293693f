local harness = require "spec.support.harness"
local json = require("moonbox").json

local function randomText()
  local characters = {}
  for index = 1, math.random(0, 8) do
    local choices = {
      "\0",
      "\\",
      '"',
      "\\u0000",
      utf8.char(math.random(0, 0xD7FF)),
      utf8.char(math.random(0xE000, 0x10FFFF)),
    }
    characters[index] = choices[math.random(#choices)]
  end
  return table.concat(characters)
end

local function randomValue(depth)
  local kind = math.random(depth > 0 and 6 or 4)
  if kind <= 4 then
    return ({
      randomText(),
      math.random(2) == 1,
      math.random(-1 << 53, 1 << 53),
      math.random() * 10.0 ^ math.random(-300, 300),
    })[kind]
  end
  local value = {}
  for index = 1, math.random(0, 5) do
    value[kind == 5 and index or randomText()] = randomValue(depth - 1)
  end
  return value
end

describe("moonbox.json", function()
  it("gives back any value exactly", function()
    math.randomseed(3)
    for _ = 1, 1500 do
      local value = randomValue(3)
      assert.same(value, json.decode(json.encode(value, { pretty = math.random(2) == 1 })))
    end
  end)

  it("writes numbers as briefly as is exact", function()
    assert.equal(
      "[0.1,0.30000000000000004,2,9223372036854775807]",
      json.encode { 0.1, 0.1 + 0.2, 2.0, math.maxinteger }
    )
  end)

  it("sorts keys, and keeps empty arrays and nulls in arrays", function()
    local text = '{"a":[],"b":{},"c":[null,1]}'
    assert.equal(text, json.encode(json.decode(text)))
    assert.equal('{"a":[],"b":null}', json.encode { b = json.null, a = json.array() })
  end)

  it("reads half of a surrogate pair as U+FFFD", function()
    assert.same(
      { "a\u{FFFD}", "\u{FFFD}\u{FFFD}😀\0", "\\ud83d" },
      json.decode '["a\\ud83d", "\\uDE00\\ud83d\\ud83d\\ude00\\u0000", "\\\\ud83d"]'
    )
    assert.is_false((pcall(json.decode, '"\\ud83d\\ud')))
  end)

  it("reads a BOM, CRLF and surrogate pairs", function()
    assert.same({ "😀" }, json.decode '\xEF\xBB\xBF[\r\n"\\ud83d\\ude00"]\r\n')
  end)

  it("refuses what JSON cannot hold", function()
    local circle = {}
    circle[1] = circle
    for _, value in ipairs {
      circle,
      0 / 0,
      math.huge,
      print,
      "\xff",
      { 1, a = 2 },
      { [2] = 1 },
      { [true] = 1 },
    } do
      assert.equal("invalid_options", harness.failure(json.encode, value).code)
    end
    assert.equal('"a\u{FFFD}"', json.encode("a\xff", { replaceInvalid = true }))
  end)

  it("refuses malformed text, with its line", function()
    for _, text in ipairs { "", "{", "[1,]", "1 2", "1\0", '"\xC0\x80"', ("["):rep(100000) } do
      assert.equal("invalid_options", harness.failure(json.decode, text).code)
    end
    assert.matches("line 3", harness.failure(json.decode, "[\n1,\nx]").message)
  end)
end)
