local assert = require "luassert"
local checks = require "spec.support.checks"
local cluster = require "spec.support.kubernetes.cluster"
local harness = require "spec.support.harness"

local function refused(code, options, ...)
  options.namespace = options.namespace or "failures"
  local definition = cluster.define(options)
  local failure = harness.failure(definition.create, definition)
  assert.equal(code, failure.code, tostring(failure))
  checks.contains(tostring(failure), ...)
end

-- A busy cluster needs longer to tell why a pod waits.
local function timesOut(options, pattern)
  options.namespace, options.startupTimeoutMs = "failures", 1000
  local failure
  repeat
    options.startupTimeoutMs = 2 * options.startupTimeoutMs
    local definition = cluster.define(options)
    failure = harness.failure(definition.create, definition)
    assert.equal("timeout", failure.code, tostring(failure))
  until tostring(failure):find(pattern) or options.startupTimeoutMs > harness.patienceMs / 4
  assert.matches(pattern, tostring(failure))
end

return {
  {
    "a pod that cannot start says why, and leaves nothing",
    function()
      cluster.namespace "failures"
      timesOut({ nodeSelector = { disk = "none" } }, "cannot be scheduled.*selector")
      timesOut({ storage = { className = "none" } }, "unbound.*StorageClass")
      refused(
        "provider_misconfigured",
        { image = "absent:1", imagePullPolicy = "Never" },
        "absent:1",
        "ErrImageNeverPull"
      )
      refused("provider_misconfigured", { runtimeClassName = "absent" }, 'RuntimeClass "absent" not found')
      refused("invalid_options", { podTemplate = { spec = { tolerashuns = {} } } }, "spec.tolerashuns")
      refused("provider_misconfigured", { namespace = "absent" }, '"absent" not found')
      cluster.awaitNone "-n failures pods,pvc,secrets"
    end,
  },
  {
    "a runtime class is used, and an image's own user can work",
    function()
      local class =
        '{"apiVersion":"node.k8s.io/v1","kind":"RuntimeClass","metadata":{"name":"plain"},"handler":"runc"}'
      cluster.kubectl("apply -f -", class)
      local sandbox <close> =
        cluster.define({ runtimeClassName = "plain", image = "unprivileged:test" }):createScoped()
      assert.equal("1000\n", sandbox:run("id -u >file; cat file").stdout)
      assert.equal("plain", cluster.get("pod " .. sandbox:raw().pod).spec.runtimeClassName)
      local named <close> = cluster.define({ user = "user" }):createScoped()
      assert.equal("user user\n", named:run("echo $(id -un) $(stat -c %U .)").stdout)
      assert.equal("root\n", named:run({ command = "id -un", user = "root" }).stdout)
    end,
  },
}
