-- A real Debian, through Debian's own registry server, for each kind of caller.
local harness = require "spec.support.harness"
local images = require "spec.support.images"
local moonbox = require "moonbox"

local BASIC = "dXNlcjpzZWNyZXQ=" -- user:secret

local REGISTRY = [[
version: 0.1
storage: { filesystem: { rootdirectory: data } }
http: { addr: "127.0.0.1:0", tls: { certificate: ca.crt, key: key.pem } }
auth: { htpasswd: { realm: test, path: passwords } }
]]

local PACKAGE = [[
mkdir -p p/DEBIAN p/usr/bin share
printf 'Package: probe\nVersion: 1\nArchitecture: all\nMaintainer: none\nDescription: probe\n' > p/DEBIAN/control
printf '#!/bin/sh\nset -e\nuseradd -r probe\nchown probe /usr/bin/probe\n' > p/DEBIAN/postinst
printf '#!/bin/sh\necho installed\n' > p/usr/bin/probe
chmod -R 755 p share; chgrp 42 p/usr/bin/probe
dpkg-deb -b p share/probe.deb; chmod 644 share/probe.deb
]]

-- The start of a command line under which nobody has these subordinate ids, in a mount namespace.
local function withRange(range)
  local file = harness.folder { ids = range } .. "/ids"
  local script = 'mount --bind "$0" /etc/subuid && mount --bind "$0" /etc/subgid && exec "$@"'
  return { "unshare", "--mount", "sh", "-c", script, file }
end

local function joined(first, second)
  return table.move(second, 1, #second, #first + 1, table.move(first, 1, #first, 1, {}))
end

local function succeed(options)
  local result = moonbox.process.run(options)
  assert(result.exitCode == 0, result.stdout .. result.stderr)
  return result.stdout
end

describe("a Debian image from a registry", function()
  local folder, server, host

  local function call(method, url, body, contentType)
    local headers =
      { authorization = "Basic " .. BASIC, ["content-type"] = contentType or "application/octet-stream" }
    local response = moonbox.http.request {
      method = method,
      url = url,
      body = body,
      headers = headers,
      caFile = folder .. "/ca.crt",
    }
    assert(response.status < 300, response.body)
    return response
  end

  local function push(blobs, manifest)
    local repository = "https://" .. host .. "/v2/debian"
    for digest, bytes in pairs(blobs) do
      call(
        "PUT",
        call("POST", repository .. "/blobs/uploads/").headers.location .. "&digest=" .. digest,
        bytes
      )
    end
    local entry = images.add(blobs, manifest)
    call("PUT", repository .. "/manifests/" .. entry.digest, blobs[entry.digest], manifest.mediaType)
    entry.platform = { os = "linux", architecture = images.architecture }
    local index =
      { schemaVersion = 2, mediaType = "application/vnd.oci.image.index.v1+json", manifests = { entry } }
    call("PUT", repository .. "/manifests/latest", moonbox.json.encode(index), index.mediaType)
  end

  setup(function()
    folder = harness.folder { ["registry.yml"] = REGISTRY }
    local layer = images.host(
      [[. /etc/os-release; debootstrap --variant=minbase "$VERSION_CODENAME" root >&2
      tar -c -C root --exclude='./var/cache/apt/*' --exclude='./var/lib/apt/lists/*_*' -f root.tar .; rm -rf root
      htpasswd -Bbc passwords user secret
      openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout key.pem -out ca.crt \
        -subj /CN=test -addext subjectAltName=IP:127.0.0.1
      ]]
        .. PACKAGE
        .. ("cp -R %s/../{bin,libexec} .; chmod a+rx . ..; chmod -R a+rX bin libexec"):format(
          harness.program:match "(.*)/"
        ),
      { cwd = folder }
    ) and moonbox.fs.readFile(folder .. "/root.tar")
    server = moonbox.process.spawn {
      argv = { "sh", "-c", "exec docker-registry serve registry.yml >log 2>&1" },
      cwd = folder,
    }
    host = harness.eventually(function()
      return (moonbox.fs.readFile(folder .. "/log") or ""):match "listening on (127.0.0.1:%d+)"
    end, "the registry")
    local blobs = {}
    local manifest = images.manifest(
      blobs,
      { images.tar { { "lower" } }, images.tar { { ".wh.lower" } } },
      nil,
      { "gzip" }
    )
    local config = images.configuration { images.tar { { "lower" } }, layer, images.tar { { ".wh.lower" } } }
    images.host("zstd -1 -q root.tar", { cwd = folder })
    table.insert(manifest.layers, 2, images.add(blobs, moonbox.fs.readFile(folder .. "/root.tar.zst")))
    manifest.layers[2].mediaType = "application/vnd.oci.image.layer.v1.tar+zstd"
    local added = images.add(blobs, config)
    manifest.config.digest, manifest.config.size = added.digest, added.size
    push(blobs, manifest)
    moonbox.fs.writeFile(
      folder .. "/docker/config.json",
      moonbox.json.encode { auths = { [host] = { auth = BASIC } } }
    )
    moonbox.fs.writeFile(
      folder .. "/docker/certs.d/" .. host .. "/ca.crt",
      moonbox.fs.readFile(folder .. "/ca.crt")
    )
    images.host("chmod -R a+rX docker", { cwd = folder })
  end)

  teardown(function()
    if server then
      server:kill()
      server:wait()
    end
  end)

  local nobody = { "setpriv", "--reuid=nobody", "--regid=nogroup", "--clear-groups" }
  for _, caller in ipairs {
    { name = "root", start = {}, owner = "probe" },
    {
      name = "a user with subordinate ids",
      start = joined(withRange "nobody:3000000:65536\n", nobody),
      owner = "probe",
    },
    { name = "a user with none", start = joined(withRange "", nobody), owner = "root" },
  } do
    it("lets " .. caller.name .. " install a package that lasts, and remove it all", function()
      local home = harness.folder()
      images.host(("chown %s %s"):format(caller.start[1] and "nobody" or "root", home))
      local function cli(...)
        local env = { HOME = home, MOONBOX_HOME = home .. "/state", DOCKER_CONFIG = folder .. "/docker" }
        return succeed { argv = joined(caller.start, { folder .. "/bin/moonbox", ... }), env = env, cwd = home }
      end
      local install = "test ! -e /lower && apt-get install -y /share/probe.deb"
      cli(
        "run",
        "-s",
        "apt",
        "--image",
        host .. "/debian",
        "--mount",
        folder .. "/share:/share",
        "-c",
        install
      )
      cli("stop", "-s", "apt")
      assert.equal(
        "installed\n" .. caller.owner .. "\n",
        cli("run", "-s", "apt", "-c", "probe; stat -c %U /usr/bin/probe")
      )
      cli("rm", "-s", "apt")
      cli "gc"
      assert.equal("", images.host("find " .. home .. "/state/{images,sandboxes} -type f"))
    end)
  end
end)

describe("a user with subordinate ids", function()
  it("passes the specs of images, their snapshots and mounts", function()
    local files = {
      "spec/functional/images_spec.lua",
      "spec/functional/mounts_spec.lua",
      "spec/functional/snapshots/image_spec.lua",
    }
    local test = joined({ "scripts/test", "unprivileged" }, files)
    assert.matches(
      " 0 failed",
      succeed { argv = joined(withRange "nobody:3000000:65536\n", test), cwd = harness.root }
    )
  end)
end)
