-- The box's cluster, for specs and benchmarks.
local moonbox = require "moonbox"

local cluster = { KUBECONFIG = "/run/box/kubeconfig" }

-- For a pod to start on a busy machine.
local PATIENCE_SECONDS = 180

cluster.OPTIONS = ('kubeconfig = %q, moonboxImage = "moonbox:test", image = "sandbox:test", startupTimeoutMs = %d'):format(
  cluster.KUBECONFIG,
  PATIENCE_SECONDS * 1000
)

-- The node's curl, git and Python, which the image lacks.
cluster.NODE_TOOLS = [[podTemplate = { spec = {
  volumes = { { name = "tools", hostPath = { path = "/usr" } } },
  containers = { { name = "sandbox", volumeMounts = { { name = "tools", mountPath = "/usr", readOnly = true } } } },
} }]]

-- The fields of a definition, as source.
function cluster.fields(options, fields)
  return ('{ backend = moonbox.backend("kubernetes", { %s, %s }), %s }'):format(
    cluster.OPTIONS,
    options or "",
    fields or ""
  )
end

function cluster.options(more)
  return require("moonbox.tables").copy(load("return { " .. cluster.OPTIONS .. " }")(), more)
end

function cluster.define(options, fields)
  fields = fields or {}
  fields.backend = moonbox.backend("kubernetes", cluster.options(options))
  return moonbox.defineSandbox(fields)
end

-- `words` are shell words. Gives what it prints.
function cluster.kubectl(words, stdin)
  local command = ("/usr/local/bin/kubectl --kubeconfig %s --cache-dir /run/kubectl %s"):format(
    cluster.KUBECONFIG,
    words
  )
  local result = moonbox.process.run { command = command, stdin = stdin }
  assert(result.exitCode == 0, command .. ": " .. result.stderr)
  return result.stdout
end

function cluster.get(words)
  return moonbox.json.decode(cluster.kubectl("get -o json " .. words))
end

-- `words` are those of `kubectl wait`.
function cluster.await(words)
  cluster.kubectl(("wait --timeout %ds %s"):format(PATIENCE_SECONDS, words))
end

-- Until there are no such objects.
function cluster.awaitNone(words)
  require("spec.support.harness").eventually(function()
    return cluster.kubectl("get -o name " .. words) == "" or moonbox.sleep(500)
  end, "the end of " .. words)
end

-- `level` is one of Pod Security.
function cluster.namespace(name, level)
  local labels = { ["pod-security.kubernetes.io/enforce"] = level }
  local namespace = { apiVersion = "v1", kind = "Namespace", metadata = { name = name, labels = labels } }
  cluster.kubectl("apply -f -", moonbox.json.encode(namespace))
end

-- Sends SIGKILL to the first container in this list of the pod's status.
function cluster.killContainer(pod, list, namespace)
  local where = ("-n %s pod/%s"):format(namespace or "default", pod)
  cluster.await("--for condition=Ready " .. where)
  local id = cluster.get(where).status[list][1].containerID:match "%x+$"
  local result = moonbox.process.run { argv = { "ctr", "-n", "k8s.io", "tasks", "kill", "-s", "KILL", id } }
  assert(result.exitCode == 0, result.stderr)
end

-- Kills "apiserver" or "containerd", which then comes back.
function cluster.kill(daemon)
  assert(moonbox.process.run({ command = ("kill -9 $(cat /run/%s.pid)"):format(daemon) }).exitCode == 0)
end

-- Applies examples/kubernetes with the box's images, and gives the URL of each replica.
function cluster.deploy(root, folder, key)
  local edits =
    "s,registry.example/,,; s,0[.]1[.]0,test,; s,debian:13-slim,sandbox:test,; s,[*].debian.org,a.test,"
  local copy =
    { argv = { "sh", "-c", 'cp "$0"/examples/kubernetes/* "$1" && sed -i "$2" "$1"/*', root, folder, edits } }
  assert(moonbox.process.run(copy).exitCode == 0)
  cluster.kubectl("apply -k " .. folder)
  cluster.kubectl("-n moonbox create secret generic moonbox --from-literal MOONBOX_API_KEY=" .. key)
  return cluster.replicas()
end

-- The pods behind the Service, once there are three.
function cluster.replicas()
  cluster.kubectl(("-n moonbox rollout status --timeout %ds deployment/moonbox"):format(PATIENCE_SECONDS))
  local replicas
  repeat
    replicas = {}
    for _, slice in
      ipairs(cluster.get("-n moonbox endpointslices -l kubernetes.io/service-name=moonbox").items)
    do
      for _, endpoint in ipairs(type(slice.endpoints) == "table" and slice.endpoints or {}) do
        local url = ("http://%s:%d"):format(endpoint.addresses[1], slice.ports[1].port)
        replicas[#replicas + 1] = endpoint.conditions.ready and { url = url, pod = endpoint.targetRef.name }
          or nil
      end
    end
  until #replicas == 3
  return replicas
end

return cluster
