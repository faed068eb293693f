-- The box itself is the small internet here: it has no way out, and the pods' routes lead to it.
local World = require "spec.support.network.world"
local assert = require "luassert"
local checks = require "spec.support.checks"
local cluster = require "spec.support.kubernetes.cluster"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local SECRET = "s3cret-" .. require("moonbox.core.system").randomHex(12)
local POLICY = [[{
  allow = {
    "b.test", "*.a.test", "private.test", "link.test", "echo.test:7",
    ["api.test"] = { { transform = { { headers = { authorization = moonbox.secret("TOKEN", "Bearer %s") } } } } },
  },
  deny = { "no.a.test" },
  caFile = CA,
}]]

local world, box

local function startWorld()
  local folder, support = harness.folder { ["seen.log"] = "" }, harness.root .. "/spec/support/network/"
  local servers = moonbox.process.spawn {
    argv = {
      "unshare",
      "--mount",
      "bash",
      support .. "enter.sh",
      folder,
      "node",
      support .. "servers.js",
      "10.88.0.1",
    },
  }
  checks.readUntil(servers, "\n")
  world = setmetatable({ folder = folder, ca = folder .. "/ca.pem", servers = servers, enter = {} }, World)
  function world.source(_, policy)
    local head = ('local moonbox = require "moonbox"\nlocal CA = %q\nreturn moonbox.defineSandbox '):format(
      world.ca
    )
    return head .. cluster.fields(cluster.NODE_TOOLS .. ", networkPolicy = " .. policy, 'name = "network"')
  end
  box = world:box(POLICY, { TOKEN = SECRET })
end

local function pod()
  return moonbox.json.decode(box:ok "inspect").pod
end

-- Runs with no caller of moonbox's there.
local function unattended(name, command)
  return cluster.kubectl(
    ("exec %s -c sandbox -- bash -c %s"):format(name, require("moonbox.shell").quote(command))
  )
end

local function python(source)
  return box:ok("run", "--", "python3", "-c", "import os, socket\n" .. source)
end

local STATUS = "curl -s -m 30 -o /dev/null -w '%{http_code} ' "

return {
  {
    "reaches what is allowed and nothing else, and logs both",
    function()
      startWorld()
      assert.equal("200 200 200", box:statuses("http://b.test", "https://b.test", "https://y.x.a.test -k"))
      world:seen()
      local closed =
        { "a.test", "no.a.test", "203.0.113.1", "private.test", "link.test", "-k https://10.96.0.1" }
      assert.equal("000 000 000 000 000 000", box:statuses(table.unpack(closed)))
      local seen = world:seen()
      checks.lacks(seen, "request")
      checks.lacks(seen, "lookup a.test")
      assert.equal("allowed", box:logged({ host = "b.test", port = 443 }).decision)
      assert.equal("private", box:logged({ host = "private.test", kind = "tcp" }).rule)
      checks.contains(box:try("curl -sS a.test").stderr, "the network policy refused a.test")
      local echo = "s = socket.socket(type=socket.SOCK_DGRAM); s.settimeout(60)\n"
        .. 's.sendto(b"hi", ("echo.test", 7)); print(s.recv(9))'
      assert.equal("b'hi'\n", python(echo))
    end,
  },
  {
    "adds a secret that neither the sandbox nor any object of the cluster holds",
    function()
      assert.equal("Bearer " .. SECRET, box:got("https://api.test").headers.authorization)
      assert.is_nil(box:got("https://b.test").headers.authorization)
      local places =
        "/proc/[0-9]*/environ /proc/[0-9]*/cmdline /workspace /etc /run /var /.moonbox /tmp /dev/shm"
      assert.equal(
        "",
        box:sh(("grep -rlsa 's3cret[-]' %s; ls /var/run/secrets /gateway 2>/dev/null; true"):format(places))
      )
      local secret = cluster.get("secret " .. pod():match "^[^.]*")
      checks.lacks(require("moonbox.extension.base64").decode(secret.data.record), SECRET)
      checks.lacks(cluster.kubectl("get -o json pod " .. pod()), SECRET)
    end,
  },
  {
    "gives root in the sandbox none of the gateway's rights",
    function()
      local attempts = [[
def refused(attempt):
    try: attempt()
    except PermissionError: return True
def device():
    s = socket.socket(type=socket.SOCK_DGRAM)
    s.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"eth0")
    s.sendto(b"x", ("203.0.113.1", 7))
print(os.getuid(), refused(socket.socket), refused(device),
      refused(lambda: socket.socket().setsockopt(socket.SOL_SOCKET, socket.SO_MARK, 0x6d01)),
      refused(lambda: socket.socket(socket.AF_PACKET, socket.SOCK_RAW)))]]
      assert.equal("0 None True True True\n", python(attempts))
      checks.contains(box:try("ip rule del pref 77").stderr, "not permitted")
      -- The pod's containers share this file.
      box:sh "echo 203.0.113.1 missing.a.test >>/etc/hosts"
      assert.equal("200", box:statuses "b.test")
      local lookUp = "busybox nslookup -type=a missing.a.test 127.0.0.53; true"
      checks.contains(box:sh(lookUp), "NXDOMAIN")
    end,
  },
  {
    "holds with no caller, is closed when the gateway is killed, and opens for the next caller",
    function()
      local name = pod()
      local both = STATUS .. "b.test; " .. STATUS .. "203.0.113.1; true"
      assert.equal("200 000 ", unattended(name, both))
      cluster.killContainer(name, "initContainerStatuses")
      assert.equal("000 000 ", unattended(name, both))
      cluster.await("--for jsonpath={.status.initContainerStatuses[0].restartCount}=1 pod/" .. name)
      assert.equal("000 000 ", unattended(name, both))
      assert.equal("Bearer " .. SECRET, box:got("https://api.test").headers.authorization)
    end,
  },
  {
    "follows a change from another machine, also after a restart",
    function()
      local env = box.env
      box.env = { MOONBOX_HOME = harness.folder() }
      box:ok("net", "set", "a.test")
      box.env = env
      assert.equal("200 000", box:statuses("a.test", "b.test"))
      box:ok "stop"
      assert.equal("200 000", box:statuses("a.test", "b.test"))
      box:ok("net", "set", "deny-all")
      assert.equal("000", box:statuses "a.test")
    end,
  },
  {
    "asks the caller about each request, and refuses them when it has gone",
    function()
      local policy =
        '{ allow = { "b.test" }, onRequest = function(request) return request.path ~= "/no" end }'
      moonbox.fs.writeFile(box.file, world:source(policy))
      assert.equal("200 403", box:statuses("b.test/yes", "b.test/no"))
      assert.equal("403 ", unattended(pod(), STATUS .. "b.test/yes"))
      box:ok "rm"
      world:stop()
    end,
  },
}
