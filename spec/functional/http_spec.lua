local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local system = require "moonbox.core.system"
local tasks = require "moonbox.tasks"

local http = moonbox.http
local BLOCK = 65536

describe("moonbox.http", function()
  local servers, base, other = {}, nil, nil

  local function serve(...)
    local server =
      moonbox.process.spawn { argv = { "python3", harness.root .. "/spec/support/http/server.py", ... } }
    servers[#servers + 1] = server
    return assert(server:read(), "the server did not start"):match "%d+"
  end

  local function echo(options)
    options.url = options.url or base .. "/echo"
    local response = http.request(options)
    assert.equal(200, response.status)
    return moonbox.json.decode(response.body)
  end

  local function count(name)
    return echo { url = base .. "/count", query = { of = name } }
  end

  local function raw(text, options)
    options = options or {}
    options.url, options.query = base .. "/raw", { text = text, hold = options.hold }
    options.hold = nil
    return options
  end

  local function refused(code, words, options)
    local failure = harness.failure(http.request, options)
    assert.equal(code, failure.code, tostring(failure))
    assert.matches(words, failure.message, 1, true)
    assert.not_matches("s3cret", tostring(failure))
    return failure
  end

  local function pieces(list)
    return function()
      return table.remove(list, 1)
    end
  end

  -- Runs Lua in a moonbox of its own, with the server's address in `base`.
  local function script(source, env)
    local prelude = ("local moonbox, base = require 'moonbox', %q\n"):format(base)
    return harness.ok(
      { "script", harness.folder { ["s.lua"] = prelude .. source } .. "/s.lua" },
      { env = env }
    )
  end

  setup(function()
    base, other = "http://127.0.0.1:" .. serve(), "http://127.0.0.1:" .. serve()
  end)

  teardown(function()
    for _, server in ipairs(servers) do
      server:close()
      server:wait()
    end
  end)

  describe("requests", function()
    it("carry the method, the headers and the bytes of the body", function()
      local body = "a\0b\r\n\255"
      local seen = echo { method = "put", headers = { ["X-Key"] = "v", empty = "", n = 3 }, body = body }
      assert.same({ "PUT", system.sha256(body) }, { seen.method, seen.sha256 })
      assert.same({ "v", "", "3" }, { seen.headers["x-key"], seen.headers.empty, seen.headers.n })
      assert.is_nil(seen.headers["content-type"])
      assert.equal("GET", echo({}).method)
      assert.equal("POST", echo({ body = "" }).method)
      assert.equal("0", echo({ method = "POST" }).headers["content-length"])
      assert.equal("", http.request({ url = base .. "/echo", method = "HEAD" }).body)
    end)

    it("keep any text in a query as text", function()
      math.randomseed(7)
      for _ = 1, 50 do
        local characters = {}
        for index = 1, math.random(20) do
          characters[index] = utf8.char(math.random(0, math.random(2) == 1 and 127 or 0x2fff))
        end
        local text = table.concat(characters)
        local seen = echo { url = base .. "/echo?first=1#part", query = { ["a&b"] = text } }
        assert.same({ first = "1", ["a&b"] = text }, seen.query)
      end
      assert.equal("/echo/a%2Fb%3F", echo({ url = base .. "/echo/" .. http.escape "a/b?" }).path)
    end)

    it("reuse a connection, and run side by side", function()
      assert.equal(echo({}).connection, echo({ body = "x" }).connection)
      local calls = {}
      for index = 1, 20 do
        calls[index] = function()
          collectgarbage()
          return echo { url = base .. "/barrier" }
        end
      end
      assert.equal(20, #moonbox.all(calls))
    end)

    it("are not sent twice unless that is harmless", function()
      for method, times in pairs { POST = 1, GET = 2 } do
        local port, name = serve(), harness.unique()
        local url = "http://127.0.0.1:" .. port
        echo { url = url .. "/echo" }
        refused("unavailable", port, { url = url .. "/raw?count=" .. name, method = method })
        assert.equal(times, echo { url = url .. "/count?of=" .. name })
      end
    end)

    it("refuse what would add a header or a request", function()
      local url = base .. "/echo"
      assert.equal("a\tb: c", echo({ headers = { x = "a\tb: c" } }).headers.x)
      for words, options in pairs {
        ["line break"] = { headers = { x = "s3cret\r\ny: 1" } },
        ["control character"] = { headers = { x = "s3cret\0" } },
        ["a name holds"] = { headers = { ["x: s3cret\r\ny"] = "1" } },
        ["values by name"] = { headers = { "authorization: s3cret" } },
        ["must be a table"] = { headers = "authorization: s3cret" },
        ["given twice"] = { headers = { x = "1", X = "2" } },
        ["one word"] = { method = "GET / HTTP/1.1\r\n" },
        ["holds a space"] = { url = url .. "?s3cret\r\nx: 1" },
        ["content-length says"] = { body = "abc", headers = { ["content-length"] = 1 } },
        ["transfer-encoding"] = { body = "abc", headers = { ["transfer-encoding"] = "chunked" } },
        ["json.encode"] = { body = { a = 1 } },
        ["must start with http"] = { url = "file://" .. harness.root .. "/LICENSE" },
        ["not valid"] = { url = "http://user:s3cret@127.0.0.1:99999/" },
        ["unknown key"] = { timeout = 5 },
      } do
        options.url = options.url or url
        refused("invalid_options", words, options)
      end
    end)

    it("go to a unix socket", function()
      local path = harness.folder() .. "/s"
      local options = { url = "http://localhost/echo", unixSocket = path }
      assert.equal("ENOENT", refused("unavailable", path, options).reason)
      serve("--unix", path)
      assert.equal("localhost", echo(options).headers.host)
    end)

    it("use a proxy where one is named, and not the environment's for loopback", function()
      assert.equal(other .. "/echo", echo({ url = other .. "/echo", proxy = base }).path)
      local source =
        "io.write(moonbox.json.decode(moonbox.http.request({ url = base .. '/echo' }).body).path)"
      assert.equal("/echo", script(source, { http_proxy = other, all_proxy = other }))
      refused("unavailable", "", { url = base .. "/echo", proxy = "http://user:s3cret@127.0.0.1:x" })
    end)
  end)

  describe("responses", function()
    it("give any status, and headers by lower-case name", function()
      local response = http.request(
        raw "HTTP/1.1 103 Early\r\nEarly: 1\r\n\r\nHTTP/1.1 404 No\r\nA: 1\r\na:  2 \r\nEmpty:\r\nSet-Cookie: x\r\nSet-Cookie: y\r\n\r\nnone"
      )
      assert.same({ 404, "none" }, { response.status, response.body })
      assert.same({ a = "1, 2", empty = "", ["set-cookie"] = "x\ny" }, response.headers)
    end)

    it("fail where they are cut short or are not HTTP", function()
      assert.equal(
        "abc",
        http.request(raw "HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\nabc").body
      )
      refused("unavailable", "GET " .. base, raw "HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc")
      refused("unavailable", base, raw "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n")
      refused("unavailable", base, raw "HTTP/1.1 200 OK\r\nA: 1\r\n")
      refused("unavailable", "not HTTP", raw "SSH-2.0-OpenSSH\r\n")
    end)

    it("are capped", function()
      local url = base .. "/blocks?n=2"
      assert.equal(2 * BLOCK, #http.request({ url = url, maxBodyBytes = 2 * BLOCK }).body)
      refused("io_failed", "over the limit", { url = url, maxBodyBytes = 2 * BLOCK - 1 })
      refused("io_failed", "67108864", { url = base .. "/blocks?n=1025" })
      assert.equal("v", http.request({ url = base .. "/headers?n=900" }).headers["x-899"])
      refused("unavailable", "1000 lines", { url = base .. "/headers?n=1001" })
      assert.equal(8000, #http.request({ url = base .. "/headers?n=30&size=8000" }).headers["x-29"])
      refused("unavailable", "256 KiB", { url = base .. "/headers?n=34&size=8000" })
    end)

    it("name a refused connection, and no credential", function()
      local port = serve()
      local url = ("http://user:s3cret@127.0.0.1:%s/echo/s3cret?s3cret"):format(port)
      assert.not_matches("user", http.request({ url = url }).url)
      servers[#servers]:close()
      servers[#servers]:wait()
      assert.equal("ECONNREFUSED", refused("unavailable", "127.0.0.1:" .. port, { url = url }).reason)
    end)
  end)

  describe("streams", function()
    it("give bytes as they come, and hang up when closed", function()
      local name = harness.unique()
      local response = http.open(raw("HTTP/1.1 200 OK\r\n\r\nabc", { hold = name }))
      assert.same({ "a", "bc" }, { response:read(1), response:read() })
      assert.equal(0, count(name))
      response:close()
      response:close()
      harness.eventually(function()
        return count(name) == 1
      end)
      assert.matches("closed", harness.failure(response.read, response).message)
    end)

    it("hold the server back while nobody reads, and lose nothing", function()
      local name, blocks = harness.unique(), 2048
      local response <close> = http.open { url = base .. "/blocks", query = { n = blocks, count = name } }
      local before
      harness.eventually(function()
        moonbox.sleep(100)
        local last = before
        before = count(name)
        return last == before
      end)
      assert.is_true(before < blocks / 2)
      local size = 0
      for chunk in response:chunks() do
        assert(chunk:byte() == size % 256 and #chunk < 1 << 20)
        size = size + #chunk
      end
      assert.equal(blocks * BLOCK, size)
    end)

    it("send a body from a function or a file", function()
      local large = ("0123456789"):rep(300000)
      local seen = echo { body = pieces { "a", "", large, "z" } }
      assert.same(
        { "chunked", system.sha256("a" .. large .. "z") },
        { seen.headers["transfer-encoding"], seen.sha256 }
      )
      local file <close> = require("moonbox.core.fs").open(harness.folder { f = large } .. "/f")
      seen = echo { body = file, headers = { ["content-length"] = #large } }
      assert.same({ nil, system.sha256(large) }, { seen.headers["transfer-encoding"], seen.sha256 })
      assert.equal(0, echo({ body = pieces {} }).size)
    end)

    it("never complete a request whose body fails", function()
      local name = harness.unique()
      local url, first = base .. "/echo?count=" .. name, pieces { "a" }
      local function failing()
        moonbox.sleep(20)
        return first() or error("no more", 0)
      end
      assert.equal("no more", harness.failure(http.request, { url = url, body = failing }))
      for _, length in ipairs { 1, 2, 4 } do
        local slow = pieces { "ab", "c" }
        local function body()
          moonbox.sleep(20)
          return slow()
        end
        refused(
          "invalid_options",
          "size",
          { url = url, body = body, headers = { ["content-length"] = length } }
        )
      end
      echo { url = url, body = pieces { "ab", "c" }, headers = { ["content-length"] = 3 } }
      assert.equal(1, count(name))
    end)

    it("stop an upload that the server refuses, and read the body no faster than it goes", function()
      local given = 0
      local function endless()
        given = given + 1
        return given < 4096 and ("x"):rep(BLOCK) or nil
      end
      local text = "HTTP/1.1 413 Large\r\nContent-Length: 0\r\n\r\n"
      assert.equal(413, http.request(raw(text, { body = endless, hold = "upload" })).status)
      assert.is_true(given < 2048)
    end)

    it("move 512 MiB each way in flat memory", function()
      if harness.isSanitized then
        pending "not under the sanitizers, which keep freed memory"
      end
      local grown = script [[
        local function peak() return tonumber(io.open("/proc/self/status"):read("a"):match "VmHWM:%s*(%d+)") end
        moonbox.http.request { url = base .. "/echo" }
        local before = peak()
        local source <close> = moonbox.http.open { url = base .. "/blocks?n=8192" }
        local seen = moonbox.http.request { url = base .. "/echo", body = source }
        assert(moonbox.json.decode(seen.body).size == 512 << 20)
        print(peak() - before)
      ]]
      assert.is_true(tonumber(grown) < 16 << 10, grown .. " KiB")
    end)
  end)

  describe("waits", function()
    it("end at timeoutMs, also in the body", function()
      refused("timeout", "after 50 ms", raw("", { hold = "head", timeoutMs = 50 }))
      refused("timeout", base, { url = base .. "/drip", timeoutMs = 200 })
    end)

    it("end after a silence, but not while bytes come", function()
      refused("timeout", "silent", raw("HTTP/1.1 200 OK\r\n\r\na", { hold = "body", idleTimeoutMs = 50 }))
      assert.equal(30, #http.request({ url = base .. "/drip", idleTimeoutMs = 1200 }).body)
    end)

    it("can be cancelled, which hangs up", function()
      local arrived, left = harness.unique(), harness.unique()
      local task = tasks.spawn(function()
        http.request { url = base .. "/raw", query = { count = arrived, hold = left }, method = "POST" }
      end)
      harness.eventually(function()
        return count(arrived) == 1
      end)
      task:cancel()
      assert.equal("cancelled", harness.failure(task.join, task).code)
      harness.eventually(function()
        return count(left) == 1
      end)
    end)

    it("do not keep a script from ending", function()
      assert.equal("200", script "io.write(moonbox.http.open({ url = base .. '/blocks?n=999' }).status)")
    end)
  end)

  describe("redirects", function()
    local function redirect(to, status, options)
      options = options or {}
      options.url, options.query = (options.url or base) .. "/redirect", { to = to, status = status }
      return options
    end
    local headers = { authorization = "a", ["x-api-key"] = "k", cookie = "c", accept = "x/y" }

    it("keep credentials within the origin, and drop them for good beyond it", function()
      local kept = echo(redirect("/echo", 302, { headers = headers })).headers
      assert.same({ "a", "k", "c" }, { kept.authorization, kept["x-api-key"], kept.cookie })
      for _, to in ipairs { other .. "/echo", other .. "/redirect?to=" .. base .. "/echo" } do
        local seen = echo(redirect(to, 302, { headers = headers })).headers
        seen.host, seen["user-agent"] = nil, nil
        assert.same({ accept = "x/y" }, seen)
      end
    end)

    it("treat a password in the URL likewise", function()
      local function authorization(to)
        return echo(redirect(to, 302, { url = base:gsub("//", "//u:p@") })).headers.authorization
      end
      assert.equal("Basic dTpw", authorization "/echo")
      assert.is_nil(authorization(other .. "/echo"))
      assert.is_nil(authorization(other:match "//.*" .. "/echo"))
    end)

    it("change the method as the status says", function()
      for status, method in pairs {
        [301] = "GET",
        [302] = "GET",
        [303] = "GET",
        [307] = "POST",
        [308] = "POST",
      } do
        local seen = echo(redirect("/echo", status, { body = "abc", headers = { ["content-length"] = 3 } }))
        assert.same({ method, method == "POST" and 3 or 0 }, { seen.method, seen.size })
      end
    end)

    it("are the response where following is not safe or not wanted", function()
      assert.equal(base .. "/echo/a%20b", http.request(redirect "/echo/a b").url)
      assert.equal(302, http.request(redirect("/echo", 302, { maxRedirects = 0 })).status)
      assert.equal(302, http.request(redirect("file://" .. harness.root .. "/LICENSE")).status)
      assert.equal(307, http.request(redirect(other .. "/echo", 307, { body = "s3cret" })).status)
      assert.equal(307, http.request(redirect("/echo", 307, { body = pieces { "a" } })).status)
      refused("unavailable", "more than 10 redirects", { url = base .. "/redirect" })
    end)
  end)

  describe("TLS", function()
    local function certificate()
      local folder = harness.folder()
      local made = moonbox.process.run {
        command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key -out cert"
          .. " -subj /CN=test -addext subjectAltName=IP:127.0.0.1",
        cwd = folder,
      }
      assert.equal(0, made.exitCode, made.stderr)
      return folder .. "/cert", folder .. "/key"
    end

    it("checks the server's certificate and name", function()
      local cert, key = certificate()
      local port = serve("--tls", cert, key)
      local url = "https://127.0.0.1:" .. port
      assert.equal("GET", echo({ url = url .. "/echo", caFile = cert }).method)
      assert.equal(64 * BLOCK, #http.request({ url = url .. "/blocks?n=64", caFile = cert }).body)
      refused("authentication", "certificate", { url = url .. "/echo" })
      refused("authentication", "certificate", { url = url .. "/echo", caFile = certificate() })
      refused("authentication", "localhost", { url = "https://localhost:" .. port .. "/echo", caFile = cert })
      refused("invalid_options", cert .. "-not", { url = url .. "/echo", caFile = cert .. "-not" })
      local downgrade = { url = url .. "/redirect", query = { to = base .. "/echo" }, caFile = cert }
      assert.equal(302, http.request(downgrade).status)
    end)

    it("presents a client certificate", function()
      local cert, key = certificate()
      local url = ("https://127.0.0.1:%s/echo"):format(serve("--tls", cert, key, "--clients", cert))
      assert.equal("GET", echo({ url = url, caFile = cert, certFile = cert, keyFile = key }).method)
      refused("unavailable", "https://127.0.0.1", { url = url, caFile = cert })
    end)
  end)
end)
