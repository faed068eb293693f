local function randomText(alphabet, most)
  local parts = {}
  for index = 1, math.random(0, most) do
    parts[index] = alphabet[math.random(#alphabet)]
  end
  return table.concat(parts)
end

local function inPieces(text)
  local position = 1
  return function()
    local piece = text:sub(position, position + math.random(0, 6))
    position = position + #piece
    return piece ~= "" and piece or nil
  end
end

before_each(function()
  math.randomseed(7)
end)

describe("a capture", function()
  local Capture = require "moonbox.capture"

  it("keeps all that fits, and otherwise both ends, whole characters and the exact count", function()
    for _ = 1, 3000 do
      local text, limit = randomText({ "a", "b", "é", "€", "😀" }, 30), math.random(1, 60)
      local capture = Capture.new(limit)
      for piece in inPieces(text) do
        capture:add(piece)
      end
      local result, dropped = capture:result()
      if #text <= limit or dropped == 0 then
        assert.same({ text, 0 }, { result, dropped })
        assert.is_true(#text <= limit + 1)
      else
        local head, count, tail = result:match "^(.*)\n%[%.%.%. (%d+) bytes dropped %.%.%.%]\n(.*)$"
        assert.same({ dropped, #text }, { tonumber(count), #head + dropped + #tail })
        assert.same({ text:sub(1, #head), text:sub(#text - #tail + 1) }, { head, tail })
        assert.is_truthy(utf8.len(head) and utf8.len(tail))
        assert.is_true(#head + #tail <= limit + 1 and math.min(#head, #tail) >= limit // 2 - 3)
      end
    end
  end)
end)

describe("a range of lines", function()
  local lines = require "moonbox.lines"

  local function split(text)
    local all = {}
    while text ~= "" do
      all[#all + 1] = text:match "^[^\r\n]*\r\n" or text:match "^[^\r\n]*[\r\n]?"
      text = text:sub(#all[#all] + 1)
    end
    return all
  end

  it("is the same however the text is cut into chunks", function()
    for _ = 1, 5000 do
      local text, first = randomText({ "a", "b", "\n", "\r", "\r\n" }, 20), math.random(1, 8)
      local last = math.random(4) == 1 and math.huge or first + math.random(0, 4)
      local select, picked = lines.selector(first, last), ""
      for piece in inPieces(text) do
        local part, over = select(piece)
        picked = picked .. part
        if over then
          break
        end
      end
      local all = split(text)
      assert.equal(
        table.concat(all, "", first, math.min(last, #all)),
        picked,
        ("%q %s %s"):format(text, first, last)
      )
    end
  end)
end)

describe("a duration", function()
  local duration = require "moonbox.duration"
  local units =
    { { "w", 604800000 }, { "d", 86400000 }, { "h", 3600000 }, { "m", 60000 }, { "s", 1000 }, { "ms", 1 } }

  it("is the sum of its parts", function()
    for _ = 1, 500 do
      local text, total = "", 0
      for _ = 1, math.random(3) do
        local unit, amount = units[math.random(#units)], math.random(999)
        text, total = text .. amount .. unit[1] .. (" "):rep(math.random(0, 1)), total + amount * unit[2]
      end
      assert.equal(total, duration.parse(text))
    end
  end)

  it("may have a fraction, spaces and capitals", function()
    for text, ms in pairs {
      ["1.5h"] = 5400000,
      ["1.1s"] = 1100,
      ["4.03s"] = 4030,
      [" 2 S "] = 2000,
      ["0.1ms"] = 1,
    } do
      assert.equal(ms, duration.parse(text))
    end
  end)

  it("is refused where it would be a guess", function()
    for _, text in ipairs {
      "",
      "30",
      "s",
      "-1s",
      "0s",
      "1M",
      "1y",
      "1,5h",
      "1e3s",
      "1h30",
      ("9"):rep(400) .. "w",
      30,
    } do
      assert.is_nil(duration.parse(text), text)
    end
  end)
end)

describe("a path", function()
  local paths = require "moonbox.paths"

  it("resolves as realpath does without following links", function()
    local inputs = {}
    for index = 1, 1000 do
      inputs[index] = randomText({ "/", "/", ".", "..", "a", ".b" }, 9) .. ({ "/", ".", "c" })[math.random(3)]
    end
    local argv = table.move(inputs, 1, #inputs, 4, { "realpath", "-ms", "--" })
    local index = 0
    for expected in require("moonbox").process.run({ argv = argv, cwd = "/usr/share" }).stdout:gmatch "[^\n]+" do
      index = index + 1
      assert.equal(expected, paths.resolve(inputs[index], "/usr/share"), inputs[index])
    end
    assert.equal(#inputs, index)
  end)

  it("is inside a folder only by whole names", function()
    assert.is_true(paths.isInside("/a/b", "/a") and paths.isInside("/a", "/a") and paths.isInside("/a", "/"))
    assert.is_false(paths.isInside("/ab", "/a"))
  end)
end)

describe("a quoted word", function()
  it("reaches a program through the shell unchanged", function()
    local words = {}
    for index = 1, 300 do
      words[index] =
        randomText({ "a", " ", "'", '"', "$", "`", "\\", "\n", "*", "~", "=", "#", ";", "\xff" }, 6)
    end
    local command = "printf '%s\\0' " .. require("moonbox.shell").join(words)
    assert.equal(
      table.concat(words, "\0") .. "\0",
      require("moonbox").process.run({ command = command }).stdout
    )
  end)
end)

describe("large texts", function()
  local text = require "moonbox.core.text"

  it("are invalid exactly where Lua finds them so", function()
    local alphabet = { "a", ("a"):rep(23), "é", "€", "😀", "\u{D7FF}", "\u{10FFFF}" }
    for _ = 1, 20000 do
      local odd = string.char(math.random(0x80, 0xFF), math.random(0x70, 0xCF), math.random(0x7F, 0xC0), 0x80)
      local bytes = randomText(alphabet, 9) .. odd:sub(1, math.random(0, 4)) .. randomText(alphabet, 2)
      assert(text.findInvalid(bytes) == select(2, utf8.len(bytes)), ("%q"):format(bytes))
    end
  end)

  it("are joined from any number of parts", function()
    for _, count in ipairs { 0, 1, 2, 49999, 50000, 50001, 1100000 } do
      local parts = {}
      for index = 1, count do
        parts[index] = ("\0abc"):sub(1, index % 5)
      end
      assert(text.join(parts) == table.concat(parts), count)
    end
  end)
end)
