-- Needs the static guest.
local fs = require "moonbox.core.fs"
local harness = require "spec.support.harness"
local images = require "spec.support.images"
local moonbox = require "moonbox"

local home = os.getenv "MOONBOX_HOME"

local function run(image, command, ...)
  return harness.ok { "run", "--image", image, "-c", command, ... }
end

local function refusal(image)
  local result = harness.cli { "run", "--image", image, "-c", "true" }
  assert.equal(125, result.exitCode)
  return result.stderr
end

local function tarImage(bytes)
  return "tar:" .. harness.folder { ["image.tar"] = bytes } .. "/image.tar"
end

-- Only moonbox can remove a layer that subordinate ids own.
teardown(function()
  for _, sandbox in ipairs(moonbox.json.decode(harness.ok { "ls", "--json" })) do
    harness.ok { "rm", "--id", sandbox.id }
  end
  harness.ok { "gc" }
end)

describe("an image", function()
  it("has a root that is writable, lasting and the session's own", function()
    local image = images.over(nil, { { "etc/motd", "old" } })
    run(image, "echo new > /etc/motd; rm /bin/tar; mkdir /opt; echo x > /root/f", "-s", "kept")
    harness.ok { "stop", "-s", "kept" }
    local look = "cat /etc/motd; test -e /bin/tar && echo ' tar'; ls -d /opt /root/f 2>/dev/null; true"
    assert.equal("new\n/opt\n/root/f\n", harness.ok { "run", "-s", "kept", "-c", look })
    assert.equal("old tar\n", run(image, look))
  end)

  it("runs as its own user, with its own variables", function()
    local command = "id -u; echo $HOME $A $PATH; echo > /workspace/f; echo > /tmp/f"
    assert.equal("0\n/root b /bin\n", run(images.over { Env = { "A=a", "A=b", "PATH=/bin" } }, command))
    local app = images.over { User = "app", Env = { "PATH=/bin" } }
    assert.equal("500\n/home/app /bin\n", run(app, command .. "; echo > ~/f"))
    assert.equal("0\n", run(app, "id -u; echo > /etc/f", "--user", "root"))
    assert.equal("4242\n/ /bin\n", run(images.over { User = "4242:4343", Env = { "PATH=/bin" } }, command))
    assert.matches("lacks its own user ghost", refusal(images.over { User = "ghost" }))
    if images.hasManyIds then
      assert.equal("600 700\n0\n", run(app, "id -G; stat -c %u /; ! chmod 777 /etc 2>/dev/null"))
      assert.equal("700\n", run(app, "id -G", "--user", "app:extra"))
    end
  end)

  it("gives an rw mount and a volume to its user", function()
    for _, user in ipairs { "root", "app" } do
      local folder = harness.folder()
      local options = {
        image = images.over { User = user },
        mounts = {
          { source = folder, mountPoint = "/src", mode = "rw" },
          { source = folder, mountPoint = "/o", mode = "overlay" },
        },
        volumes = { { name = "log", mountPath = "/var/log" } },
      }
      local sandbox <close> =
        moonbox.defineSandbox({ backend = moonbox.backend("native", options) }):createScoped()
      local result =
        sandbox:run "echo > /o/g && echo > /src/f && echo $USER >> /var/log/users && cat /var/log/users"
      assert.equal(user == "root" and "root\n" or "root\napp\n", result.stdout, result.stderr)
      assert.equal(
        images.host("stat -c 'f %u:%g' " .. folder),
        images.host("cd " .. folder .. "; stat -c '%n %u:%g' *")
      )
    end
  end)

  it("applies whiteouts", function()
    local image = images.over(
      nil,
      { { "d/gone" }, { "d/kept" }, { "opaque/old" }, { "again/old" }, { "later/old" }, { "tree/a/b" } },
      {
        { "d/.wh.gone" },
        { "opaque/new" },
        { "opaque/.wh..wh..opq" },
        { ".wh.again" },
        { "again/new" },
        { "later/new" },
        { ".wh.later" },
        { ".wh.tree" },
      }
    )
    assert.equal(
      "/again/new /d/kept /later/new /opaque/new /tree*\n",
      run(image, "echo /again/* /d/* /later/* /opaque/* /tree*")
    )
    local blobs, layers =
      {}, { images.tar { { "below" } }, images.tar({ { ".wh..wh..opq" } }):sub(1, 512) .. images.base() }
    local layout = images.layoutOf(blobs, { images.add(blobs, images.manifest(blobs, layers)) })
    assert.equal("/below*\n", run("oci:" .. layout, "echo /below*"))
  end)

  it("keeps modes, times, links, owners and odd names, and leaves devices out", function()
    local image = images.over(nil, {
      { "./x/", mode = "750" },
      { "./x/f", "first" },
      { "./x/f", "text", mode = "4711", uid = 1234, gid = 4321 },
      { "x/hard", type = "1", link = "./x/f" },
      { "x/soft", type = "2", link = "f" },
      { "x/device", type = "3" },
      { "/x/\xFF é" },
      { "x/._resource", "r" },
      { "high", uid = 65536, gid = 65535 },
    })
    assert.equal(
      "750 1000000\n4711 1000000\n2\ntextrf hard soft \xFF é\n",
      run(image, "cd /x; stat -c '%a %Y' . f; stat -c %h hard; cat soft ._resource; LC_ALL=C; echo *")
    )
    local owners = images.hasManyIds and "1234:4321\n65534:65535\n" or "0:0\n0:0\n"
    assert.equal(owners, run(image, "stat -c %u:%g /x/f /high"))
  end)

  it("unpacks files of other owners inside, and is then removed whole", function()
    local image = images.over(
      nil,
      { { "files.tar", images.tar { { "d/", uid = 1234, mode = "0" }, { "d/f", "", uid = 1234 } } } }
    )
    run(image, "for d in / /workspace /tmp; do tar -xf /files.tar -C $d || exit; done", "-s", "owners")
    local id = moonbox.json.decode(harness.ok { "inspect", "-s", "owners" }).id
    harness.ok { "rm", "-s", "owners" }
    assert.is_nil(fs.stat(home .. "/sandboxes/native/" .. id))
  end)

  it("cannot redirect the sandbox's own mounts with links", function()
    local links = {}
    for index, name in ipairs { "proc", "dev", "tmp", "workspace", "sys", "etc/resolv.conf", "mnt" } do
      links[index] = { name, type = "2", link = "/home" }
    end
    local image = images.over(nil, links)
    assert.equal(
      "app\n",
      run(image, "test -c /dev/null -a -d /proc/1 -a -f /etc/resolv.conf && echo > f && ls /home")
    )
    local result =
      harness.cli { "run", "--image", image, "--mount", harness.folder() .. ":/mnt/x", "-c", "true" }
    assert.matches("a link in the sandbox's files", result.stderr)
  end)

  it("takes 130 layers, some of them twice", function()
    local layers = {}
    for index = 1, 130 do
      layers[index] = { { "top", tostring(index % 4) } }
    end
    assert.equal("2", run(images.over(nil, table.unpack(layers)), "cat /top"))
  end)
end)

describe("an archive", function()
  it("can be a root filesystem, compressed or not, and is read again when it changes", function()
    for _, program in ipairs { "gzip", "zstd" } do
      assert.equal("0\n", run(tarImage(images.compress(program, images.base())), "id -u"))
    end
    local function version(text)
      return images.tar({ { ".wh.version", text } }):sub(1, 1024) .. images.base()
    end
    local image = tarImage(version "1")
    assert.equal("1", run(image, "cat /.wh.version", "-s", "first"))
    assert.equal("", harness.cli({ "run", "--image", image, "-c", "true" }).stderr)
    moonbox.fs.writeFile(image:sub(5), version "2")
    harness.ok { "stop", "-s", "first" }
    assert.equal("21", run(image, "cat /.wh.version") .. run(image, "cat /.wh.version", "-s", "first"))
  end)

  it("can come from docker save, and be named relative to the definition or the caller", function()
    local layers, id = { images.base(), images.tar { { "saved", "yes" } } }, ("a"):rep(64)
    local listed =
      { { Config = id .. ".json", RepoTags = { "a:1" }, Layers = { id .. "/1.tar", id .. "/2.tar" } } }
    local saved = images.tar {
      { id .. "/1.tar", layers[1] },
      { id .. "/layer.tar", layers[2] },
      { id .. "/2.tar", type = "2", link = "layer.tar" },
      { id .. ".json", moonbox.json.encode(images.configuration(layers)) },
      { "manifest.json", moonbox.json.encode(listed) },
    }
    local file = harness.definition '{ backend = moonbox.backend("native", { image = "tar:saved.tar" }) }'
    local folder = file:match "(.*)/"
    moonbox.fs.writeFile(folder .. "/saved.tar", saved)
    assert.equal("yes", harness.ok { "run", "-f", file, "-c", "cat /saved" })
    local other = { "run", "-f", harness.definition "{}", "--image", "tar:saved.tar:a:1", "-c", "cat /saved" }
    assert.equal("yes", harness.ok(other, { cwd = folder }))
  end)

  it("with several images needs a name", function()
    local blobs, entries = {}, {}
    for index, name in ipairs { "one", "two" } do
      entries[index] =
        images.add(blobs, images.manifest(blobs, { images.base() }, { Env = { "N=" .. name } }))
      entries[index].annotations = { ["org.opencontainers.image.ref.name"] = name }
    end
    local layout = images.layoutOf(blobs, entries)
    assert.matches("several images.*one, two", refusal("oci:" .. layout))
    assert.equal("two\n", run("oci:" .. layout .. ":two", "echo $N"))
    assert.equal("one\n", run(tarImage(images.host("tar -c -C " .. layout .. " .")) .. ":one", "echo $N"))
  end)

  it("writes nothing outside its folder", function()
    local outside = harness.folder { victim = "safe" }
    local up = ("../"):rep(12):sub(1, -2)
    for _, entries in ipairs {
      { { up .. outside .. "/new", "x" } },
      { { "l", type = "2", link = outside }, { "l/victim", "x" } },
      { { "l", type = "2", link = up .. outside }, { "l/new", "x" } },
      { { "l", type = "2", link = outside }, { "l/.wh.victim" } },
      { { "l", type = "2", link = outside .. "/victim" }, { "l", "x" } },
      { { "l", type = "2", link = outside }, { "l/", mode = "0" } },
      { { "h", type = "1", link = outside .. "/victim" }, { "h", "x" } },
      { { "l", type = "2", link = outside }, { "h", type = "1", link = "l/victim" } },
      { { "d/.wh..." } },
    } do
      local before = images.host("stat -c '%n %a %h %s' " .. outside .. " " .. outside .. "/*")
      local result = harness.cli { "image", "pull", images.over(nil, entries) }
      assert.is_true(result.exitCode == 0 or result.stderr:find "cannot get the image" ~= nil, result.stderr)
      assert.equal(before, images.host("stat -c '%n %a %h %s' " .. outside .. " " .. outside .. "/*"))
    end
    local inside = images.over(nil, { { "real/" }, { "l", type = "2", link = "/real" }, { "l/f", "x" } })
    assert.equal("x", run(inside, "cat /real/f"))
  end)

  it("of random names and links writes nothing outside its folder", function()
    math.randomseed(5)
    local outside, unpacked = harness.folder { ["a/b"] = "safe" }, 0
    local function listing()
      return images.host("find " .. outside .. " -path '*/in' -prune -o -printf '%p %y %m %s\\n'")
    end
    local function pick(list)
      return list[math.random(#list)]
    end
    local before, file = listing(), harness.folder() .. "/random.tar"
    for _ = 1, 200 do
      local entries = {}
      for index = 1, 5 do
        local kind = pick { "0", "1", "2", "2", "5" }
        local name = pick { "a", "b", "a/b", "b/a", "b/a/b", "/a", ".wh.a", "b/.wh.a", "b/.wh..wh..opq" }
        local link = pick { "..", "../a", "../a/b", outside, outside .. "/a/b", "/", "a", "b/a/b" }
        entries[index] =
          { name, type = kind, mode = "700", link = (kind == "1" or kind == "2") and link or nil }
      end
      moonbox.fs.writeFile(file, images.tar(entries))
      local ok =
        pcall(require("moonbox.extension.archive").unpack, file, outside .. "/in", { whiteouts = true })
      unpacked = unpacked + (ok and 1 or 0)
      fs.remove(outside .. "/in")
    end
    assert.equal(before, listing())
    assert.is_true(unpacked > 10)
  end)

  it("that is damaged, missing or for another machine is refused with the reason", function()
    assert.matches("no tar archive", refusal(tarImage(("junk"):rep(500))))
    assert.matches("no tar archive", refusal(tarImage ""))
    assert.matches("damaged", refusal(tarImage(images.base():sub(1, 70000))))
    assert.matches("there is no file", refusal "tar:missing.tar")
    assert.matches("lower%-case", refusal "Debian:12")
    local blobs, layer = {}, images.tar { { harness.unique "fresh" } }
    local manifest = images.manifest(blobs, { layer })
    local entry = images.add(blobs, manifest)
    blobs[images.digest(layer)] = images.tar { { "other" } }
    assert.matches("should have the digest", refusal("oci:" .. images.layoutOf(blobs, { entry })))
    manifest.layers[1] = images.add(blobs, images.tar { { "other" } })
    assert.matches(
      "should have the digest",
      refusal("oci:" .. images.layoutOf(blobs, { images.add(blobs, manifest) }))
    )
    entry.platform = { os = "linux", architecture = "s390x" }
    assert.matches("only for linux/s390x", refusal("oci:" .. images.layoutOf(blobs, { entry })))
  end)
end)

describe("the store of layers", function()
  local function layersIn(state)
    return #(fs.list(state .. "/images/layers/facts") or {})
  end

  it("holds a layer once, and gc takes only those that no sandbox uses", function()
    local options = { env = { MOONBOX_HOME = harness.folder() } }
    local used, unused = images.over(nil, { { "f", "used" } }), images.over(nil, { { "f", "unused" } })
    harness.ok({ "run", "-s", "user", "--image", used, "-c", "true" }, options)
    harness.ok({ "stop", "-s", "user" }, options)
    harness.ok({ "image", "pull", unused }, options)
    assert.equal(3, layersIn(options.env.MOONBOX_HOME))
    assert.matches("sha256:", harness.ok({ "gc" }, options))
    assert.equal(2, layersIn(options.env.MOONBOX_HOME))
    local listed = moonbox.json.decode(harness.ok({ "image", "ls", "--json" }, options))
    assert.same({ 1, used, 1 }, { #listed, listed[1].name, listed[1].uses })
    assert.equal("used", harness.ok({ "run", "-s", "user", "-c", "cat /f" }, options))
    harness.ok({ "rm", "-s", "user" }, options)
    harness.ok({ "gc" }, options)
    assert.equal("", images.host("find " .. options.env.MOONBOX_HOME .. "/images -type f"))
  end)

  it("serves callers that pull one image at once, while gc runs", function()
    local options, image, calls =
      { env = { MOONBOX_HOME = harness.folder() } }, images.over(nil, { { "f", "x" } }), {}
    for index = 1, 9 do
      calls[index] = function()
        return index % 3 == 0 and harness.ok({ "gc" }, options) and "x"
          or harness.ok({ "run", "--image", image, "-c", "cat /f" }, options)
      end
    end
    assert.equal(("x"):rep(9), table.concat(moonbox.all(calls)))
  end)
end)
