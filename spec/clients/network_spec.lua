-- Real clients with verification on and no settings, against a host with a header rule and one with
-- none. api.test serves files only to the injected credentials.
local World = require "spec.support.network.world"
local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local POLICY = [[{
  caFile = CA,
  allow = {
    "b.test",
    ["api.test"] = { { transform = { { headers = { authorization = moonbox.secret("LOGIN", "Basic %s") } } } } },
  },
}]]
local LOGIN = "dTpzM2NyZXQ="

local PUBLISH = [[
set -e
mkdir -p files/simple/tiny source/package
cd source
git init -q -b main repo && git -C repo -c user.name=a -c user.email=a@a.test commit -qm first --allow-empty
git clone -q --bare repo ../files/repo.git && git -C ../files/repo.git update-server-info

mkdir tiny-1.0.dist-info
printf 'Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n' >tiny-1.0.dist-info/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' >tiny-1.0.dist-info/WHEEL
touch tiny-1.0.dist-info/RECORD tiny.py
python3 -m zipfile -c ../files/simple/tiny/tiny-1.0-py3-none-any.whl tiny.py tiny-1.0.dist-info
echo '<a href="tiny-1.0-py3-none-any.whl">tiny</a>' >../files/simple/tiny/index.html

echo '{ "name": "tiny", "version": "1.0.0" }' >package/package.json
tar -czf ../files/tiny.tgz package
]]

local JAVA = [[
import java.net.URI;
import java.net.http.*;

class Get {
  public static void main(String[] arguments) throws Exception {
    var address = URI.create(arguments[0]);
    var request = HttpRequest.newBuilder(address).build();
    var response = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.discarding());
    address.toURL().openStream().close();
    System.out.println(response.statusCode() + " " + response.version());
  }
}]]

describe("with no settings", function()
  local world, box
  setup(function()
    world = World.start()
    local published = world:run({ "bash", "-c", PUBLISH }, { cwd = world.folder })
    assert(published.exitCode == 0, published.stderr)
    box = world:box(POLICY, { LOGIN = LOGIN })
  end)
  teardown(function()
    world:stop()
  end)

  for _, host in ipairs { "api.test", "b.test" } do
    local function run(text)
      return box:sh(("set -e; cd $(mktemp -d); URL=https://%s/files; %s"):format(host, text))
    end

    it("git clones from " .. host, function()
      assert.equal("first\n", run "env -i git clone -q $URL/repo.git; git -C repo log --format=%s")
      checks.lacks(run "git clone -q $URL/repo.git; cat repo/.git/config; env", LOGIN)
    end)

    it("pip installs from " .. host, function()
      box:sh "[ -e venv ] || python3 -m venv venv"
      run "/workspace/venv/bin/pip install -q --disable-pip-version-check -t . -i $URL/simple tiny; ls tiny.py"
    end)

    it("npm installs from " .. host, function()
      local mount = require("spec.support.node").bin() .. "/..:/opt/node"
      local install = "PATH=/opt/node/bin:$PATH; npm install --no-audit --no-fund --no-update-notifier "
        .. ("https://%s/files/tiny.tgz && ls node_modules/tiny"):format(host)
      local result = world:cli({ "run", "-f", box.file, "--mount", mount, "-c", install }, { env = box.env })
      assert.equal(0, result.exitCode, result.stderr)
    end)

    it("cargo trusts " .. host, function()
      -- A plain file server is no git server to cargo, but it gets as far as asking.
      local said = run "CARGO_HOME=$PWD CARGO_NET_RETRY=0 cargo install --git $URL/repo.git 2>&1 || true"
      checks.lacks(said, "certificate")
      checks.contains(world:seen(), ("request %s GET /files/repo.git/info/refs"):format(host))
    end)

    it("Java fetches from " .. host .. ", under env -i too", function()
      local file = harness.folder { ["Get.java"] = JAVA } .. "/Get.java"
      box:ok("cp", file, ":/workspace/Get.java")
      assert.equal("200 HTTP_2\n", run "env -i java /workspace/Get.java $URL/tiny.tgz")
    end)
  end

  before_each(function()
    world:seen()
  end)

  it("the files need the credentials", function()
    local direct = world:run { "curl", "-sf", "--cacert", world.ca, "https://api.test/files/tiny.tgz" }
    assert.equal(22, direct.exitCode)
  end)

  it("git clones over SSH from a host with rules, and fails at once for a refused one", function()
    local keys = harness.folder {}
    moonbox.process.run { argv = { "ssh-keygen", "-qN", "", "-t", "ed25519", "-f", keys .. "/key" } }
    box:ok("cp", keys .. "/key", ":/workspace/key")
    local start = [[
      mount -t tmpfs -o mode=700 none ~root && mkdir ~root/.ssh && cp key.pub ~root/.ssh/authorized_keys &&
        dropbearkey -t ed25519 -f host >/dev/null && exec dropbear -FEs -r host -P pid 2>&1]]
    local server = world:spawn({ "unshare", "--mount", "bash", "-c", start }, { cwd = keys })
    finally(function()
      server:kill()
    end)
    harness.eventually(function()
      return moonbox.fs.readFile(keys .. "/pid")
    end, "the SSH server")
    local clone = "chmod 600 key; GIT_SSH_COMMAND='ssh -i key -o StrictHostKeyChecking=no' "
      .. "git clone -q root@%s:%s/files/repo.git over-ssh"
    checks.refused(box:try(clone:format("a.test", world.folder)), 128, "--allow a.test")
    box:sh(clone:format("api.test", world.folder))
  end)
end)
