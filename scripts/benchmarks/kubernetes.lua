---The kubernetes provider beside the cluster's own ways, on one cluster. It starts that in a box, as root.
local moonbox = require "moonbox"

local KEY = "e2b_0123456789abcdef"
local echo = { "/bin/echo", "hi" }

---@type table
local cluster

---@param api moonbox.kubernetes.Cluster
---@param pod string
---@return boolean
local function clusterExec(api, pod)
  local url = api.client.url
    .. api:path("pods", pod)
    .. "/exec?container=sandbox&stdout=1&command=/bin/echo&command=hi"
  local options = require("moonbox.tables").copy(api.client.transport(), { url = url })
  local socket <close> = require("moonbox.http.websocket").open(options, { "v5.channel.k8s.io" })
  local said = ""
  while socket and not said:find "\3." do
    said = said .. (socket:receive() or "\3?")
  end
  return said:find "hi\n" ~= nil
end

---@param bench Bench
---@param api moonbox.kubernetes.Cluster
local function live(bench, api)
  local file = bench.scratch .. "/kubernetes.lua"
  moonbox.fs.writeFile(
    file,
    'local moonbox = require "moonbox"\nreturn moonbox.defineSandbox ' .. cluster.fields()
  )
  local sandbox = moonbox.load(file):session "live"
  local pod = sandbox:raw().pod
  local run = { bench.program, "run", "-f", file, "-s", "live", "--" }
  local kubectl =
    { "/usr/local/bin/kubectl", "--kubeconfig", cluster.KUBECONFIG, "exec", pod, "-c", "sandbox", "--" }
  local function pause()
    moonbox.sleep(10) -- the node tidies up after an exec has returned
  end
  local ours, theirs = bench.compare(50, { bench.command(run, echo), bench.command(kubectl, echo) }, pause)
  bench.report {
    work = "`run -s`, live sandbox",
    ours = ours,
    peer = "`kubectl exec`",
    theirs = theirs,
    atMost = 0.2,
  }
  ours, theirs = bench.compare(50, {
    function()
      assert(sandbox:run({ argv = echo }).stdout == "hi\n")
    end,
    function()
      assert(clusterExec(api, pod))
    end,
  }, pause)
  bench.report { work = "`sb:run` from Lua", ours = ours, peer = "exec API", theirs = theirs, atMost = 0.1 }
  local zeros = { "head", "-c", "200000000", "/dev/zero" }
  ours, theirs = bench.compare(3, { bench.command(run, zeros), bench.command(kubectl, zeros) })
  bench.report { work = "200 MB of output", ours = ours, peer = "`kubectl exec`", theirs = theirs }
  sandbox:destroy()
end

---Makes a pod with a claim, and runs a command there as soon as that works.
---@param api moonbox.kubernetes.Cluster
---@param name string
---@param withInit boolean
---@param awaitsRunning boolean
local function createPod(api, name, withInit, awaitsRunning)
  local mounts = { { name = "files", mountPath = "/workspace" } }
  local spec = {
    automountServiceAccountToken = false,
    terminationGracePeriodSeconds = 1,
    initContainers = withInit and { { name = "init", image = "sandbox:test", command = { "true" } } } or nil,
    containers = {
      { name = "sandbox", image = "sandbox:test", command = { "sleep", "1000" }, volumeMounts = mounts },
    },
    volumes = { { name = "files", persistentVolumeClaim = { claimName = name } } },
  }
  api:create("persistentvolumeclaims", require("moonbox.providers.kubernetes.manifest").claim { name = name })
  local pod = api:create("pods", { apiVersion = "v1", kind = "Pod", metadata = { name = name }, spec = spec })
  api:await("pods", assert(pod), function(now)
    return not awaitsRunning or assert(now).status.phase == "Running"
  end)
  while not clusterExec(api, name) do
    moonbox.sleep(20)
  end
end

---@param bench Bench
---@param api moonbox.kubernetes.Cluster
local function creation(bench, api)
  local definition, count, tidy = cluster.define(), 0, nil
  local function peer(withInit, awaitsRunning)
    return function()
      count = count + 1
      createPod(api, "peer-" .. count, withInit, awaitsRunning)
      function tidy()
        api:delete("pods", "peer-" .. count)
        api:delete("persistentvolumeclaims", "peer-" .. count)
      end
    end
  end
  local function own()
    local sandbox = definition:create()
    assert(sandbox:run({ argv = echo }).stdout == "hi\n")
    function tidy()
      sandbox:destroy()
    end
  end
  local ours, withInit, awaited, bare = bench.compare(
    11,
    { own, peer(true, false), peer(false, true), peer(false, false) },
    function()
      tidy = tidy and tidy()
      moonbox.sleep(1500 + math.random(1000)) -- the kubelet looks at its containers once a second
    end
  )
  local work = "create to first command"
  bench.report {
    work = work,
    ours = ours,
    peer = "pod with an init container",
    theirs = withInit,
    atMost = 1.25,
  }
  bench.report {
    work = work,
    ours = ours,
    peer = "bare pod, awaiting `Running`",
    theirs = awaited,
    atMost = 1.25,
  }
  bench.report { work = work, ours = ours, peer = "bare pod, retrying exec", theirs = bare, atMost = 1.25 }
end

---The servers of examples/kubernetes, of which one gets every request.
---@param bench Bench
---@return table
local function deploy(bench)
  moonbox.fs.makeDir(bench.scratch .. "/manifests")
  local server = { url = cluster.deploy(bench.root, bench.scratch .. "/manifests", KEY)[1].url }
  cluster.kubectl "-n sandboxes delete resourcequota sandboxes"
  function server.call(method, path, body)
    local headers = { ["X-API-Key"] = KEY }
    local response =
      moonbox.http.request { url = server.url .. path, method = method, headers = headers, body = body }
    assert(response.status < 300, response.body)
    return moonbox.json.decode(response.body)
  end
  function server.create()
    return server.call("POST", "/v2/sandboxes", '{"templateID": "base", "timeout": 3600}').sandboxID
  end
  function server.run(id)
    return server.call("POST", "/sandboxes/" .. id .. "/tools/bash", '{"command": "true"}')
  end
  ---Of the largest replica.
  function server.memory()
    local most = 0
    for pid in bench.output({ "pgrep", "-f", "moonbox serve " }):gmatch "%d+" do
      most = math.max(
        most,
        tonumber(assert(moonbox.fs.readFile("/proc/" .. pid .. "/status")):match "RssAnon:%s*(%d+)")
      )
    end
    return most / 1024
  end
  return server
end

---Copies a sandbox's Secret, which makes sandboxes that are stopped.
---@param api moonbox.kubernetes.Cluster
---@param id string
---@param from integer
---@param to integer
local function addStopped(api, id, from, to)
  local secrets = require "moonbox.providers.kubernetes.secrets"
  local model = assert(secrets.find(api, id))
  for index = from, to do
    secrets.create(
      api,
      id:sub(1, 8) .. ("%016x"):format(index),
      secrets.field(model, "record"),
      secrets.field(model, "shape")
    )
  end
end

---@param bench Bench
---@param api moonbox.kubernetes.Cluster
local function growth(bench, api)
  local server, ids = deploy(bench), {}
  local function calls(work, body)
    local before = #assert(moonbox.fs.readFile "/run/audit")
    body()
    local lines, count = assert(moonbox.fs.readFile "/run/audit"):sub(before + 1), 0
    for line in lines:gmatch "[^\n]+" do
      count = count + (line:find "moonbox.due" and not work:find "^idle" and 0 or 1) -- a sweep
    end
    bench.report { work = work, ours = count, unit = "API calls" }
  end
  local function measure(label)
    calls("create, with " .. label, function()
      ids[#ids + 1] = server.create()
    end)
    calls("a command, with " .. label, function()
      server.run(ids[#ids])
    end)
    calls("idle for 15 s, three replicas, with " .. label, function()
      moonbox.sleep(15000)
    end)
    bench.report { work = "`serve`, idle, with " .. label, ours = server.memory(), unit = "MiB" }
    calls("a listing, with " .. label, function()
      server.call("GET", "/v2/sandboxes")
    end)
  end
  measure "one sandbox"
  for _, total in ipairs { 20, 60 } do
    while #ids < total do
      table.move(
        moonbox.all { server.create, server.create, server.create, server.create },
        1,
        4,
        #ids + 1,
        ids
      )
    end
    for _, id in ipairs(ids) do
      server.run(id)
    end
    bench.report { work = ("`serve`, %d sandboxes in use"):format(#ids), ours = server.memory(), unit = "MiB" }
  end
  addStopped(api, ids[1], 1, 5000)
  measure "5,000 sandboxes"
  bench.report { work = "`serve` after listing 5,000", ours = server.memory(), unit = "MiB" }
  local sweep = bench.compare(5, {
    function()
      require("moonbox.providers.kubernetes.secrets").list(api, "moonbox.server,moonbox.due<1")
    end,
  })
  bench.report { work = "one sweep of 5,000", ours = sweep }
end

---@param bench Bench
return function(bench)
  if not moonbox.fs.stat "/run/box" then
    return bench.inBox "kubernetes"
  end
  cluster = dofile(bench.root .. "/spec/support/kubernetes/cluster.lua")
  local function apiOf(namespace)
    return require("moonbox.providers.kubernetes.cluster").at {
      files = { cluster.KUBECONFIG },
      namespace = namespace,
    }
  end
  live(bench, apiOf "default")
  creation(bench, apiOf "default")
  growth(bench, apiOf "sandboxes")
end
