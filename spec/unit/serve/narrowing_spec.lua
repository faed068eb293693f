local addresses = require "moonbox.core.address"
local harness = require "spec.support.harness"
local judge = require "moonbox.network.judge"
local narrowing = require "moonbox.serve.narrowing"
local pattern = require "moonbox.network.pattern"
local subnet = require "moonbox.network.subnet"

local ALL = "0.0.0.0/0"

local function only(...)
  return { allowOut = { ... }, denyOut = { ALL } }
end

local function refusal(ceiling, wish)
  return harness.failure(narrowing.narrow, ceiling, wish, {}).httpStatus
end

local function setting(value)
  return { { transform = { { headers = { mark = value } } } } }
end

local function pick(list, most)
  local picked = {}
  for index = 1, math.random(0, most) do
    picked[index] = list[math.random(#list)]
  end
  return picked
end

local function reaches(verdicts, address, port)
  return verdicts:bareAddress(addresses.parse(address), port or 443).allowed
end

describe("narrowing a network policy", function()
  local ceiling =
    { allow = { "a.test", "*.b.test" }, deny = { "no.b.test" }, subnets = { allow = { "10.2.0.0/16" } } }

  it("refuses what is beyond the ceiling, and takes what is within it", function()
    for _, beyond in ipairs { "c.test", "*.a.test", "b.test", "no.b.test", "*", "10.0.0.0/8", "192.0.2.1" } do
      assert.equal(403, refusal(ceiling, only(beyond)), beyond)
    end
    for _, within in ipairs { "A.test.", "x.b.test", "*.x.b.test", "*.b.test", "10.2.3.0/24", "10.2.3.4", ALL } do
      assert.is_table(narrowing.narrow(ceiling, only(within), {}))
    end
    assert.equal(403, refusal("deny-all", only "a.test"))
    assert.equal("deny-all", narrowing.narrow(ceiling, { allowInternetAccess = false }, {}))
  end)

  it("opens no private address under allow-all", function()
    for _, private in ipairs {
      "127.0.0.1",
      "169.254.169.254",
      "10.0.0.0/24",
      "0.0.0.0/1",
      "::/0",
      "::ffff:10.0.0.1",
    } do
      assert.equal(403, refusal("allow-all", only(private)), private)
    end
    assert.is_false(reaches(judge.new(narrowing.narrow("allow-all", only(ALL), {})), "10.0.0.1"))
    local public = judge.new(narrowing.narrow("allow-all", only "203.0.113.0/24", {}))
    assert.same({ true, false }, { reaches(public, "203.0.113.9"), reaches(public, "198.51.100.9") })
  end)

  it("names a malformed request", function()
    assert.equal(400, refusal("allow-all", { allowOut = { "a.test" } }))
    assert.equal(400, refusal("allow-all", { denyOut = { "a.test" } }))
    assert.equal(400, refusal("allow-all", only "a.test:22"))
    assert.equal(400, refusal("allow-all", only "https://a.test"))
  end)

  it("adds headers only for allowed hosts that have no rules", function()
    local function rule(name)
      return { { transform = { headers = { [name or "mark"] = "asked" } } } }
    end
    local ruled = { allow = { "*.b.test", ["own.b.test"] = setting "own" } }
    local verdicts = judge.new(narrowing.narrow(ruled, { rules = { ["x.b.test"] = rule() } }, {}))
    assert.same(setting "asked", verdicts:host("x.b.test", 443).rules)
    assert.same(setting "own", verdicts:host("own.b.test", 443).rules)
    assert.is_nil(verdicts:host("y.b.test", 443).rules)
    for host, rules in pairs {
      ["own.b.test"] = rule(),
      ["*.b.test"] = rule(),
      ["c.test"] = rule(),
      ["x.b.test"] = rule "Host",
    } do
      assert.equal(403, refusal(ruled, { rules = { [host] = rules } }), host)
    end
    local wish = only "y.b.test"
    wish.rules = { ["x.b.test"] = rule() }
    assert.is_false(judge.new(narrowing.narrow(ruled, wish, {})):host("x.b.test", 443).allowed)
  end)

  it("takes out hosts that the environment adds", function()
    local extras = { "extra.test" }
    local without = judge.new(narrowing.narrow(ceiling, only "a.test", extras), extras)
    assert.is_false(without:host("extra.test", 443).allowed)
    assert.is_true(
      judge.new(narrowing.narrow(ceiling, only "extra.test", extras), extras):host("extra.test", 443).allowed
    )
  end)

  it("allows a host just where both do, under the ceiling's rules", function()
    math.randomseed(11)
    local hosts = { "a.test", "x.a.test", "y.a.test", "y.x.a.test", "z.y.x.a.test", "y.x.b.test", "b.test" }
    local wishes = { "*", "*.test", "*.a.test", "*.x.a.test", table.unpack(hosts) }
    local patterns = { "y.*.a.test", "*.*.a.test", "*.x.*.test", table.unpack(wishes) }
    for _ = 1, 3000 do
      local top = {
        allow = {},
        deny = pick({ "y.a.test", "*.x.a.test:22" }, 1),
        hosts = { ["x.a.test"] = "127.0.0.1" },
      }
      for _, text in ipairs(pick(patterns, 6)) do
        text = text .. ({ "", "", ":22", ":443" })[math.random(4)]
        top.allow[text] = math.random(2) == 1 and setting(text) or {}
      end
      local wish = only(table.unpack(pick(wishes, 3)))
      local before, after = judge.new(top), judge.new(narrowing.narrow(top, wish, {}, true))
      for _, host in ipairs(hosts) do
        local wanted = false
        for _, text in ipairs(wish.allowOut) do
          wanted = wanted or pattern.covers(pattern.parse(text), host)
        end
        for _, port in ipairs { 22, 443, 80 } do
          local was, is = before:host(host, port), after:host(host, port)
          if is.allowed ~= (wanted and was.allowed) or (is.allowed and is.rules ~= was.rules) then
            error(("%s:%d %s"):format(host, port, require("moonbox").json.encode { top, wish, was, is }))
          end
        end
      end
    end
  end)

  it("lets allowOut beat denyOut, address by address", function()
    math.randomseed(12)
    local function ranges(most)
      local list = {}
      for index = 1, math.random(0, most) do
        list[index] = ("203.0.113.%d/%d"):format(math.random(0, 255), math.random(24, 32))
      end
      return list
    end
    for _ = 1, 60 do
      local wish = { allowOut = ranges(4), denyOut = ranges(4) }
      local verdicts = judge.new(narrowing.narrow("allow-all", wish, {}))
      local allowed, denied = subnet.parseAll(wish.allowOut), subnet.parseAll(wish.denyOut)
      for last = 0, 255 do
        local text = "203.0.113." .. last
        local address = addresses.parse(text)
        local expected = subnet.find(allowed, address) ~= nil or not subnet.find(denied, address)
        assert(expected == reaches(verdicts, text), text)
      end
    end
  end)
end)
