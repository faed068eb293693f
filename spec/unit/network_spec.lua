-- The grammar of policies, and what they decide. Nothing here touches a network.
local addresses = require "moonbox.core.address"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local judge = require "moonbox.network.judge"
local moonbox = require "moonbox"
local pattern = require "moonbox.network.pattern"
local subnet = require "moonbox.network.subnet"

local RULE = { transform = { { headers = { a = "b" } } } }

local function define(policy)
  return moonbox.defineSandbox { backend = moonbox.backend("native", { networkPolicy = policy }) }
end

describe("a host name", function()
  it("has one spelling", function()
    for text, expected in pairs {
      ["A.Test."] = "a.test",
      ["_srv.a-b.test"] = "_srv.a-b.test",
      ["::FFFF:1.2.3.4"] = "1.2.3.4",
      ["2001:DB8:0::1"] = "2001:db8::1",
      [("a"):rep(63)] = ("a"):rep(63),
    } do
      assert.equal(expected, (pattern.normalize(text)))
    end
    local others =
      { "", ".", "a..test", "a.test..", ".a", "a\0.test", "a b", "a%2etest", "é.test", "a.test\r" }
    for _, text in ipairs {
      "2130706433",
      "127.1",
      "0x7f.0x1",
      ("a"):rep(64),
      ("a."):rep(128),
      table.unpack(others),
    } do
      assert.is_nil((pattern.normalize(text)), text)
    end
  end)

  it("is matched alike by allow, deny and rules", function()
    local expected = {
      ["*.A.test"] = { ["x.a.test"] = true, ["y.x.a.test"] = true },
      ["x.*.test"] = { ["x.a.test"] = true },
      ["a.test."] = { ["a.test"] = true },
    }
    for text, covered in pairs(expected) do
      for _, host in ipairs { "x.a.test", "y.x.a.test", "a.test", "xa.test", "a.test.b.test", "x.b.a.test" } do
        local covers = covered[host] or (text == "*.A.test" and host == "x.b.a.test")
        assert.same({ covers, covers, covers }, {
          judge.new({ allow = { text } }):host(host, 443).allowed,
          not judge.new({ allow = { "*" }, deny = { text } }):host(host, 443).allowed,
          judge.new({ allow = { "*", [text] = { RULE } } }):host(host, 443).rules ~= nil,
        }, text .. " on " .. host)
      end
    end
  end)

  it("is never allowed against a denial, by random policies", function()
    math.randomseed(3)
    local function random(labels)
      local parts = {}
      for index = 1, math.random(3) do
        parts[index] = labels[math.random(#labels)]
      end
      return table.concat(parts, ".")
    end
    local function randomPattern()
      return random { "a", "b", "*" } .. ({ "", ":1", ":2" })[math.random(3)]
    end
    local function covers(text, host, port)
      local name, onlyPort = text:match "^([^:]*):?(%d*)$"
      local expression = name:gsub("%.", "%%."):gsub("^%*", "[%%a.]+"):gsub("%*", "%%a+")
      return host:find("^" .. expression .. "$") ~= nil and (tonumber(onlyPort) or port) == port
    end
    for _ = 1, 3000 do
      local allowed, added, denied = randomPattern(), randomPattern(), randomPattern()
      local host, port = random { "a", "b" }, math.random(2)
      assert.equal(
        (covers(allowed, host, port) or covers(added, host, port)) and not covers(denied, host, port),
        judge.new({ allow = { allowed }, deny = { denied } }, { added }):host(host, port).allowed,
        table.concat({ allowed, added, denied, host, port }, " ")
      )
    end
  end)

  it("gets the rules of its most specific pattern, which no added host hides", function()
    local order = { "x.a.test:1", "x.a.test", "x.*.test", "*.a.test", "*.*.test", "*.test", "*:1", "*" }
    for first = 1, #order do
      local allow = {}
      for index = first, #order do
        allow[order[index]] = { RULE }
      end
      assert.equal(
        "allow " .. order[first],
        judge.new({ allow = allow }, { "x.a.test:1" }):host("x.a.test", 1).rule
      )
    end
  end)
end)

describe("an address", function()
  local function allows(policy, text, isPinned)
    local verdict = judge.new(policy):address(assert(addresses.parse(text)), 80, isPinned)
    return not verdict or verdict.allowed
  end

  it("that is not on the internet stays closed under allow-all", function()
    local closed = [[
      127.0.0.1 127.9.9.9 0.0.0.0 10.0.0.1 172.31.255.255 192.168.1.1 100.100.100.200 169.254.169.254 168.63.129.16
      224.0.0.1 255.255.255.255 :: ::1 ::ffff:10.0.0.1 ::10.0.0.1 fe80::1 fd00:ec2::254 ff02::1 64:ff9b::a9fe:a9fe
      2002:7f00:1::]]
    for text in closed:gmatch "%S+" do
      assert.is_false(allows("allow-all", text), text)
      assert.is_true(allows({ subnets = { allow = { "0.0.0.0/0", "::/0" } } }, text), text)
    end
    for text in ("172.32.0.0 100.128.0.0 203.0.113.9 2001:db8::9 64:ff9b::cb00:7109"):gmatch "%S+" do
      assert.is_true(allows("allow-all", text), text)
    end
  end)

  it("is opened by a pin or a range of its own family, but not against a denial", function()
    assert.is_true(allows({}, "10.0.0.1", true))
    assert.is_false(allows({ subnets = { deny = { "10.0.0.0/31" } } }, "10.0.0.1", true))
    assert.is_false(allows({ deny = { "203.0.113.9:80" } }, "203.0.113.9"))
    assert.is_false(allows({ subnets = { allow = { "::/0" } } }, "10.0.0.1"))
    assert.is_false(allows({ subnets = { deny = { "203.0.113.0/24" } } }, "64:ff9b::cb00:7109"))
    assert.is_true(subnet.overlapsClosed(subnet.parse "8.0.0.0/6"))
    assert.is_false(subnet.overlapsClosed(subnet.parse "203.0.113.128/25"))
  end)
end)

describe("a malformed policy", function()
  local function ruled(rule)
    return { allow = { ["a.test"] = { rule } } }
  end
  local function headers(values)
    return { transform = { { headers = values } } }
  end

  it("is an error that names the cause", function()
    define { allow = { "a.test", ["b.test"] = { RULE } }, hosts = { ["a.test"] = "10.0.0.1" } }
    for policy, said in pairs {
      [{ allow = { "a*b.test" } }] = "whole labels",
      [{ allow = { "https://a.test" } }] = "no scheme",
      [{ allow = { "a.test:0" } }] = "1 to 65535",
      [{ allow = { "10.0.0.0/8" } }] = "subnets",
      [{ allow = { "bücher.test" } }] = "xn--",
      [{ allow = { RULE } }] = "under their host",
      [{ allow = "a.test" }] = "a list of hosts",
      [{ allow = { ["a.test"] = { RULE }, ["A.test."] = {} } }] = "one host",
      [{ allow = { ["*"] = { headers { a = moonbox.secret "A" } } } }] = "any host",
      [{ deny = { "" } }] = "no host pattern",
      [{ subnets = { allow = { "10.0.0.0/33" } } }] = "a range",
      [{ hosts = { ["a.test"] = "b.test" } }] = "an IP address",
      [{ hosts = { ["*.test"] = "10.0.0.1" } }] = "no wildcard",
      [{ allow = { "*.test" }, hosts = { ["a.test"] = "::1" } }] = "with a port",
      [ruled {}] = "either transform or forwardURL",
      [ruled { transform = {}, forwardURL = "https://b.test" }] = "either transform or forwardURL",
      [ruled { forwardURL = "http://b.test" }] = "https URL",
      [ruled { forwardURL = "https://b.test/?a" }] = "https URL",
      [ruled { transfrom = {} }] = 'did you mean "transform"',
      [ruled(headers { a = "b\r\nc: d" })] = "line break",
      [ruled(headers { ["a b"] = "c" })] = "name of a header",
      [ruled(headers { ["Content-Length"] = "1" })] = "only the gateway",
      [ruled { transform = {}, match = { method = { "get" } } }] = "capitals",
      [ruled { transform = {}, match = { path = { exact = "/", regex = "/" } } }] = "exactly one",
      [ruled { transform = {}, match = { path = { regex = "(" } } }] = "malformed regex",
    } do
      local failure = harness.failure(define, policy)
      assert.equal("invalid_options", failure.code, tostring(failure))
      checks.contains(tostring(failure), said)
    end
    checks.contains(harness.failure(moonbox.secret, "A", "Bearer").message, "one %s")
    checks.lacks(tostring(harness.failure(moonbox.secret, "sk-12345")), "12345")
  end)

  it("includes a caFile that is missing or holds no certificate", function()
    local folder = harness.folder { ["empty.pem"] = "" }
    for name, said in pairs { ["none.pem"] = "does not exist", ["empty.pem"] = "no PEM certificate" } do
      local definition = define { caFile = folder .. "/" .. name }
      checks.contains(harness.failure(definition.create, definition).message, said)
      assert.same({}, definition:list())
    end
  end)
end)

describe("ranges less others", function()
  it("hold just the addresses that are in no hole", function()
    math.randomseed(5)
    for _, form in ipairs { { "10.0.0.%d", 24 }, { "fd00::%x", 120 } } do
      local function randomRanges()
        local texts = {}
        for index = 1, math.random(0, 4) do
          texts[index] = ("%s/%d"):format(form[1]:format(math.random(0, 255)), form[2] + math.random(0, 8))
        end
        return subnet.parseAll(texts)
      end
      for _ = 1, 50 do
        local ranges, holes, texts = randomRanges(), randomRanges(), {}
        for index, range in ipairs(subnet.without(ranges, holes)) do
          texts[index] = range.text
        end
        local left = subnet.parseAll(texts)
        for last = 0, 255 do
          local address = addresses.parse(form[1]:format(last))
          local isLeft = subnet.find(ranges, address) ~= nil and not subnet.find(holes, address)
          assert(isLeft == (subnet.find(left, address) ~= nil), table.concat(texts, " "))
        end
      end
    end
  end)
end)
