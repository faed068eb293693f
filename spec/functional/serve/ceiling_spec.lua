local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local serve = require "spec.support.serve"

local function only(...)
  return { allowOut = { ... }, denyOut = { "0.0.0.0/0" } }
end

describe("serve and the network", function()
  local upstream

  lazy_setup(function()
    upstream = serve.start { "--ready", "0" }
  end)

  lazy_teardown(function()
    upstream:stop()
  end)

  -- Which of a.test, b.test and c.test answer.
  local function reached(box)
    local probe = "for h in a b c; do curl -sf -o /dev/null $h.test:%s/health && printf $h; done"
    return box:run(probe:format(upstream.port)).stdout
  end

  local function start(fields)
    return serve.start { "-f", harness.definition(fields), "--ready", "1" }
  end

  it("lets a request narrow the definition's policy, and never widen it", function()
    local server <close> = start(upstream:asUpstream())
    assert.equal("ab", reached(server:create { allow_internet_access = true }))
    assert.equal("", reached(server:create { allow_internet_access = false }))
    local box = server:create { network = only "a.test" }
    assert.equal("a", reached(box))
    for _, beyond in ipairs { "c.test", "*.test", "127.0.0.1", "10.0.0.0/8" } do
      assert.equal(403, (server:call("PUT", box.path .. "/network", only("b.test", beyond))))
      assert.equal(403, (server:call("POST", "/sandboxes", { templateID = "base", network = only(beyond) })))
    end
    assert.equal("a", reached(box))
    assert.equal(3, #server:ok("GET", "/sandboxes"))
    local refused = {}
    for _, entry in ipairs(server:ok("GET", box.path .. "/network/log")) do
      refused[entry.host] = entry.decision == "refused"
    end
    assert.same({ false, true }, { refused["a.test"], refused["b.test"] })
  end)

  it("takes the policy that onSession sets as the ceiling, for forks and snapshots too", function()
    local own = ('{ allow = { "a.test:%s" }, hosts = { ["a.test"] = "127.0.0.1" } }'):format(upstream.port)
    local server <close> = start(
      upstream:asUpstream(nil, ("onSession = function(ctx) ctx.use { networkPolicy = %s } end"):format(own))
    )
    local box = server:create { allow_internet_access = false }
    local fork = server:box(server:ok("POST", box.path .. "/fork")[1].sandbox)
    local snapshot = server:ok("POST", box.path .. "/snapshots")
    server:restart()
    assert.equal("a", reached(server:create { templateID = snapshot.snapshotID }))
    for _, each in ipairs { box, fork } do
      assert.equal("", reached(each))
      assert.equal(403, (server:call("PUT", each.path .. "/network", only "b.test")))
      server:ok("PUT", each.path .. "/network", {})
      assert.equal("a", reached(each))
    end
  end)

  it("keeps a narrowing when the definition is edited", function()
    local server <close> = start(upstream:asUpstream())
    local narrow, plain = server:create { network = only("a.test", "b.test") }, server:create()
    local edited = moonbox.fs.readFile(harness.definition(upstream:asUpstream { "b.test", "c.test" }))
    moonbox.fs.writeFile(server.options[2], edited)
    server:restart()
    assert.same({ "b", "bc" }, { reached(narrow), reached(plain) })
  end)

  it("can only close a policy that has a function, which then holds again", function()
    local fields =
      upstream:asUpstream():gsub("hosts =", 'onRequest = function(r) return r.host == "a.test" end, %0')
    local server <close> = start(fields)
    local box = server:create { allow_internet_access = false }
    assert.equal("", reached(box))
    assert.equal(501, (server:call("PUT", box.path .. "/network", only "b.test")))
    server:ok("PUT", box.path .. "/network", {})
    assert.equal("a", reached(box))
  end)

  it("refuses to narrow where the provider cannot enforce it", function()
    local server <close> = start '{ backend = moonbox.backend("local", { allowUnenforcedEgress = true }) }'
    local status, reply =
      server:call("POST", "/sandboxes", { templateID = "base", allow_internet_access = false })
    assert.equal(501, status)
    assert.matches("edgeEgressEnforcement", reply.message)
    assert.equal("ok\n", server:create():run("echo ok").stdout)
  end)

  it("exposes a port", function()
    local server <close> = serve.start { "--ready", "0" }
    local box = server:create()
    local _, _, response = box:start "echo served >index.html; exec python3 -m http.server 8000"
    local url = server:ok("POST", box.path .. "/ports", { port = 8000 }).url
    local body = harness.eventually(function()
      local ok, reply = pcall(moonbox.http.request, { url = url })
      return ok and reply.status == 200 and reply.body
    end)
    assert.equal("served\n", body)
    response:close()
  end)
end)
