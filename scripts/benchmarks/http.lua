---moonbox.http beside the curl program, against one server on loopback.
local moonbox = require "moonbox"

local REQUESTS, BLOCKS_IN_GIB = 500, 16384

---@param bench Bench
return function(bench)
  local server <close> =
    moonbox.process.spawn { argv = { "python3", bench.root .. "/spec/support/http/server.py" } }
  local base = "http://127.0.0.1:" .. assert(server:read()):match "%d+"
  local curl = { "curl", "--silent", "--fail", "--noproxy", "*" }

  local ours, theirs = bench.compare(5, {
    function()
      for index = 1, REQUESTS do
        assert(moonbox.http.request({ url = base .. "/blocks?n=0&i=" .. index }).status == 200)
      end
    end,
    bench.command(curl, { ("%s/blocks?n=0&i=[1-%d]"):format(base, REQUESTS) }),
  })
  bench.report {
    work = "`moonbox.http`, a small request",
    ours = ours / REQUESTS,
    peer = "curl",
    theirs = theirs / REQUESTS,
  }

  local large = base .. "/blocks?n=" .. BLOCKS_IN_GIB
  ours, theirs = bench.compare(3, {
    function()
      local response <close> = moonbox.http.open { url = large }
      local size = 0
      for chunk in response:chunks() do
        size = size + #chunk
      end
      assert(size == 1 << 30)
    end,
    bench.command(curl, { large }),
  })
  bench.report { work = "`moonbox.http`, a download of 1 GiB", ours = ours, peer = "curl", theirs = theirs }
end
