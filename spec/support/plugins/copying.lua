-- The exec-form plugin with snapshots by `cp -a`, and a pause by signals.
local moonbox = require "moonbox"
local factory = dofile(os.getenv "SPEC_ROOT" .. "/spec/support/plugins/bare.lua")

local function sh(command, env)
  assert(moonbox.process.run({ command = command, env = env }).exitCode == 0, command)
end

local SIGNAL = [[kill -$SIGNAL $(grep -lszx "SANDBOX_MARK=$ID" /proc/[0-9]*/environ | cut -d/ -f3); true]]

moonbox.registerProvider("copying", function(ctx)
  local provider, vault = factory(true)(ctx), ctx.directory .. "/.vault"
  local get = provider.get
  provider.capabilities.snapshots, provider.capabilities.templates, provider.capabilities.pause =
    true, true, true

  function provider.get(id)
    local made = get(id)
    local function copy(from, to)
      sh('rm -rf "$TO"; mkdir -p "$TO"; cp -aT "$FROM" "$TO"', { FROM = from, TO = to })
    end
    function made.snapshot(snapshot)
      copy(made.workingDirectory, vault .. "/" .. snapshot.id)
      return { path = vault .. "/" .. snapshot.id }
    end
    function made.restore(snapshot)
      copy(snapshot.data.path, made.workingDirectory)
    end
    function made.pause()
      sh(SIGNAL .. "; " .. SIGNAL, { ID = id, SIGNAL = "STOP" })
    end
    function made.resume()
      sh(SIGNAL, { ID = id, SIGNAL = "CONT" })
    end
    return made
  end

  function provider.deleteSnapshot(snapshot)
    moonbox.fs.removePath(vault .. "/" .. snapshot.id, { recursive = true, force = true })
  end
  return provider
end)
