-- What a real cluster does not do on demand. spec/engines/kubernetes has the rest.
local base64 = require "moonbox.extension.base64"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local tables = require "moonbox.tables"

local json = moonbox.json

local CERTIFY = [[
certify() { openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout $1.key -out $1.pem -subj /CN=$1 "${@:2}"; }
certify ca && certify client -CA ca.pem -CAkey ca.key &&
  certify server -CA ca.pem -CAkey ca.key -addext subjectAltName=IP:127.0.0.1,DNS:api.test]]

describe("the provider kubernetes", function()
  local folder, server, url

  local function control(path, body)
    local request = { url = url .. path, caFile = folder .. "/ca.pem", body = body and json.encode(body) }
    return json.decode(moonbox.http.request(request).body)
  end

  local function seen(pattern)
    local requests = {}
    for _, request in ipairs(control "/seen") do
      requests[#requests + 1] = request.line:find(pattern or "") and request or nil
    end
    return requests
  end

  local function kubeconfig(user, cluster)
    local text = "current-context: a\ncontexts:\n- {name: a, context: {cluster: c, user: u}}\n"
      .. "- {name: b, context: {cluster: c, user: u, namespace: other}}\n"
      .. "clusters:\n- {name: c, cluster: {server: '%s', %s}}\nusers:\n- {name: u, user: {%s}}\n"
    local path = folder .. "/" .. harness.unique "config"
    moonbox.fs.writeFile(
      path,
      text:format(url, cluster or "certificate-authority: ca.pem", user or "token: t0ken")
    )
    return path
  end

  local function define(options)
    options = tables.copy({ kubeconfig = kubeconfig(), moonboxImage = "moonbox" }, options)
    return moonbox.defineSandbox { backend = moonbox.backend("kubernetes", options) }
  end

  local function fails(code, method, options, ...)
    local definition = define(options)
    local failure = harness.failure(definition[method], definition)
    assert.equal(code, failure.code, tostring(failure))
    checks.contains(tostring(failure), ...)
    checks.lacks(tostring(failure), "t0ken")
  end

  local function waiting(list, state)
    return { status = { phase = "Pending", [list] = { { name = "moonbox", image = "a/b", state = state } } } }
  end

  local function pulling(message)
    return {
      pod = waiting("initContainerStatuses", { waiting = { reason = "ErrImagePull", message = message } }),
    }
  end

  setup(function()
    folder = harness.folder()
    assert.equal(0, checks.shell(CERTIFY, { cwd = folder }).exitCode)
    server = moonbox.process.spawn {
      argv = { "python3", harness.root .. "/spec/support/kubernetes/api_server.py", folder },
    }
    url = "https://127.0.0.1:" .. checks.readUntil(server, "\n"):match "%d+"
  end)
  teardown(function()
    server.stdin:close()
    server:wait()
  end)
  before_each(function()
    control("/plan", {})
  end)

  describe("finds its credentials", function()
    local function lastRequest(options)
      define(options):list()
      return table.remove(seen())
    end

    it("in a token, a token's file, or a certificate", function()
      assert.equal("Bearer t0ken", lastRequest().token)
      moonbox.fs.writeFile(folder .. "/token", "filed\n")
      assert.equal("Bearer filed", lastRequest({ kubeconfig = kubeconfig "tokenFile: token" }).token)
      local inline = base64.encode(moonbox.fs.readFile(folder .. "/client.key"))
      local config = kubeconfig("client-certificate: client.pem, client-key-data: " .. inline)
      assert.equal("client", lastRequest({ kubeconfig = config }).client)
    end)

    it("in a plugin, which runs again only when its token is refused", function()
      local plugin = '#!/bin/sh\necho "$1 $WORD $KUBERNETES_EXEC_INFO" >>"$0.log"\n'
        .. [[printf '{"status": {"token": "number%s"}}' $(wc -l <"$0.log")]]
      moonbox.fs.writeFile(folder .. "/plugin", plugin, { mode = tonumber("755", 8) })
      local exec =
        "exec: {apiVersion: v, command: ./plugin, args: [7], env: [{name: WORD, value: w}], provideClusterInfo: true}"
      local options = { kubeconfig = kubeconfig(exec) }
      assert.equal("Bearer number1", lastRequest(options).token)
      control("/plan", { faults = { { on = "pods", status = 401 } } })
      assert.equal("Bearer number2", lastRequest(options).token)
      checks.contains(moonbox.fs.readFile(folder .. "/plugin.log"), "7 w {", '"ExecCredential"', url)
      fails(
        "authentication",
        "list",
        { kubeconfig = kubeconfig "exec: {command: absent, installHint: get it}" },
        "get it"
      )
      fails(
        "authentication",
        "list",
        { kubeconfig = kubeconfig "exec: {command: ls, args: [/absent]}" },
        "/absent"
      )
    end)

    it("in the first of several files that has each part, however it was saved", function()
      local first = harness.folder {
        config = "\239\187\191current-context: b\r\n\r\nusers:\r\n- name: u\r\n  user: {token: first}\r\n",
      }
      local env =
        { KUBECONFIG = ("%s/config:/absent:%s"):format(first, kubeconfig()), MOONBOX_HOME = harness.folder() }
      harness.ok({ "ls", "--provider", "kubernetes" }, { env = env })
      assert.equal("Bearer first", seen("/namespaces/other/pods")[1].token)
      checks.contains(lastRequest({ context = "b", namespace = "own" }).line, "/namespaces/own/")
    end)

    it("and checks the server's certificate", function()
      fails(
        "authentication",
        "list",
        { kubeconfig = kubeconfig(nil, "certificate-authority: client.pem") },
        "certificate"
      )
      local named = "certificate-authority: ca.pem, tls-server-name: "
      fails("authentication", "list", { kubeconfig = kubeconfig(nil, named .. "other.test") }, "other.test")
      assert.same({}, seen())
      lastRequest { kubeconfig = kubeconfig(nil, named .. "api.test") }
      lastRequest { kubeconfig = kubeconfig(nil, "insecure-skip-tls-verify: true") }
      assert.equal(4, #seen())
    end)

    it("or says what is wrong with them", function()
      local code = "provider_misconfigured"
      fails(code, "list", { kubeconfig = "/absent" }, "no kubeconfig at /absent")
      fails(code, "list", { context = "c" }, 'no context "c"', "a, b")
      fails(code, "list", { kubeconfig = kubeconfig "token: t0ken: {" }, "malformed: line")
      fails(code, "list", { kubeconfig = kubeconfig "client-certificate: absent" }, "absent is missing")
      fails(code, "list", { kubeconfig = kubeconfig "token: t0ken, as: admin" }, "user's as")
    end)
  end)

  it("lists page by page, and starts anew where its place has expired", function()
    local secrets = {}
    for index = 1, 1100 do
      local data = { id = base64.encode(('"box-%d"'):format(index)), record = base64.encode "{}" }
      secrets[index] = { metadata = { name = "sandbox-box-" .. index }, data = data }
    end
    control("/plan", { listed = { secrets = secrets }, faults = { { on = "continue=1000", status = 410 } } })
    local listed = define():list()
    assert.same({ 1100, "stopped" }, { #listed, listed[1].state })
    assert.same({ 6, 1 }, { #seen "/secrets", #seen "/pods" })
  end)

  it("waits out throttling and a failing server", function()
    local throttling = { on = "pods", status = 429, times = 5, headers = { ["Retry-After"] = "0" } }
    control("/plan", { faults = { throttling, { on = "secrets", status = 503 } } })
    assert.same({}, define():list())
    assert.same({ 6, 2 }, { #seen "/pods", #seen "/secrets" })
  end)

  it("goes on after a conflict, and after an answer that was lost", function()
    local records = define().provider.records
    control("/plan", { faults = { { on = "POST.*secrets", status = 502, acts = true } } })
    local version = assert(records.save("a", { session = "first" }))
    assert.is_nil(records.save("a", { session = "rival" }))
    assert(records.save("a", { session = "second" }, version))
    assert.is_nil(records.save("a", { session = "stale" }, version))
    assert.equal("second", records.load("a").session)
  end)

  it("asks for the pod that the options describe", function()
    control(
      "/plan",
      { pod = { status = { phase = "Failed", reason = "Evicted", message = "The node was low on memory." } } }
    )
    fails("unavailable", "create", {
      memory = 512,
      resources = { requests = { cpu = "1" } },
      imagePullSecrets = { "login" },
      storage = { className = "fast", size = "1Gi" },
      podTemplate = {
        spec = { tolerations = { { key = "k" } }, containers = { { name = "sandbox", stdin = true } } },
      },
    }, "Evicted: The node was low on memory.")
    local pod, claim = seen("POST.*/pods")[1].body.spec, seen("POST.*claims")[1].body.spec
    assert.same({ limits = { memory = "512Mi" }, requests = { cpu = "1" } }, pod.containers[1].resources)
    assert.same(
      { 1, true, "k", "login" },
      { #pod.containers, pod.containers[1].stdin, pod.tolerations[1].key, pod.imagePullSecrets[1].name }
    )
    assert.is_false(pod.automountServiceAccountToken)
    assert.same({ "fast", "1Gi" }, { claim.storageClassName, claim.resources.requests.storage })
    assert.same({}, define():list())
  end)

  it("fails at once for an image that a registry refuses, and waits for one that it may yet give", function()
    control("/plan", pulling "access denied")
    fails("provider_misconfigured", "create", {}, "a/b", "access denied", "imagePullSecrets")
    control("/plan", pulling "i/o timeout")
    fails("timeout", "create", { startupTimeoutMs = 2500 }, "ErrImagePull: i/o timeout")
  end)

  it("needs consent where the node cannot divert traffic", function()
    local ended = { exitCode = 1, message = "moonbox: the pod's traffic cannot be diverted: no nftables" }
    control("/plan", { pod = waiting("initContainerStatuses", { terminated = ended }) })
    fails(
      "provider_misconfigured",
      "create",
      {},
      "cannot be enforced",
      "no nftables",
      "allowUnenforcedEgress"
    )
    assert.equal(1, #seen "POST.*/pods")
  end)

  it("takes nobody's word but the gateway's for that", function()
    local ended = { exitCode = 1, message = "the pod's traffic cannot be diverted" }
    local pod = waiting("containerStatuses", { terminated = ended })
    pod.status.containerStatuses[1].name = "sandbox"
    control("/plan", { pod = pod })
    fails("unavailable", "create", { allowUnenforcedEgress = true }, "the container sandbox has failed")
    assert.equal(1, #seen "POST.*/pods")
  end)

  it("names the cause among a pod's events", function()
    local events =
      { { reason = "Failed", message = "Failed to pull a/b" }, { message = "Error: ErrImagePull" } }
    control("/plan", { pod = waiting("containerStatuses", {}), listed = { events = events } })
    fails("timeout", "create", { startupTimeoutMs = 2500 }, "Failed to pull a/b")
  end)

  it("refuses a pod in which the policy would not hold, whoever has changed it", function()
    local raw = { { name = "sandbox", securityContext = { capabilities = { add = { "NET_RAW" } } } } }
    fails("provider_misconfigured", "create", { podTemplate = { spec = { containers = raw } } }, "NET_RAW")
    fails(
      "provider_misconfigured",
      "create",
      { podTemplate = { spec = { hostNetwork = true } } },
      "hostNetwork"
    )
    assert.same({}, seen "POST.*/pods")
    control("/plan", { pod = { spec = { shareProcessNamespace = true } } })
    fails("provider_misconfigured", "create", {}, "shareProcessNamespace")
    assert.is_not_nil(seen("DELETE.*/pods")[1])
  end)

  it("names a missing right, a full quota and what it lacks", function()
    local forbidden = 'User "u" cannot get resource "pods/exec"'
    control("/plan", {
      pod = waiting("initContainerStatuses", { running = {} }),
      faults = { { on = "exec", status = 403, message = forbidden } },
    })
    fails("authentication", "create", {}, forbidden, "Role")
    control("/plan", { faults = { { on = "POST.*pods", status = 403, message = "exceeded quota: pods" } } })
    fails("unavailable", "create", { allowUnenforcedEgress = true }, "exceeded quota")
    assert.equal("capability_unsupported", harness.failure(define, { pids = 10 }).code)
    local bare =
      moonbox.defineSandbox { backend = moonbox.backend("kubernetes", { kubeconfig = kubeconfig() }) }
    checks.contains(tostring(harness.failure(bare.create, bare)), "moonboxImage")
  end)
end)
