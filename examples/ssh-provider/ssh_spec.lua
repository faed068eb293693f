-- Run `busted` in this folder. With SSH_HOST set the sandboxes are on that machine; without it a
-- stand-in for ssh runs them here.
local moonbox = require "moonbox"

dofile(debug.getinfo(1, "S").source:match "^@(.*)_spec" .. ".lua")

local options = { host = os.getenv "SSH_HOST" }
if not options.host then
  local folder = moonbox.process.run({ argv = { "mktemp", "-d" } }).stdout:match "[^\n]+"
  options = { host = "stand-in", root = folder .. "/sandboxes", program = folder .. "/ssh" }
  moonbox.fs.writeFile(
    options.program,
    '#!/bin/sh\nshift 4; exec sh -c "$1"\n',
    { mode = tonumber("755", 8) }
  )
  teardown(function()
    moonbox.fs.removePath(folder, { recursive = true })
  end)
end

moonbox.describeProviderContract("ssh", nil, options)
