-- Needs the static guest.
local World = require "spec.support.network.world"
local images = require "spec.support.images"
local moonbox = require "moonbox"

local function imageWithCurl()
  local entries = { { "etc/ssl/certs/ca-certificates.crt", "# the image's own\n" } }
  for path in images.host('echo /usr/bin/curl; ldd /usr/bin/curl | grep -o "/[^ ]*"'):gmatch "%S+" do
    entries[#entries + 1] = { path:sub(2), moonbox.fs.readFile(path), mode = "755" }
  end
  return images.over(nil, entries)
end

describe("an image", function()
  it("trusts the gateway, and can still replace its bundle", function()
    local world = World.start()
    local policy =
      '{ caFile = CA, allow = { ["api.test"] = { { transform = { { headers = { a = "b" } } } } } } }'
    local box = world:box(("%s, image = %q"):format(policy, imageWithCurl()))
    finally(function()
      box:cli "rm"
      world:cli { "gc" } -- only moonbox can remove a layer that subordinate ids own
      world:stop()
    end)
    local bundle = "/etc/ssl/certs/ca-certificates.crt"
    assert.equal("b", box:got("https://api.test").headers.a)
    assert.equal("b", box:got("https://api.test --cacert " .. bundle).headers.a)
    local before = box:sh("cat " .. bundle)
    assert.matches("^# the image's own\n", before)
    assert.matches("\n# the image's own\n", box:sh "cat $SSL_CERT_FILE")
    assert.equal("2\n", box:sh "set -- /etc/ssl/certs/*.pem; cat $@ >/dev/null && echo $#")
    box:ok "stop"
    assert.equal(before, box:sh("cat " .. bundle))
    box:sh(("rm %s; cat /usr/local/share/ca-certificates/* >%s"):format(bundle, bundle))
    assert.equal("b", box:got("https://api.test --cacert " .. bundle).headers.a)
    assert.equal(6, box:try("curl -s b.test").exitCode)
  end)
end)
