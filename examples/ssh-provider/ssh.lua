-- Sandboxes as folders on a machine that you reach with ssh. It isolates nothing there.
--   backend = moonbox.backend("ssh", { host = "build.example.com", networkPolicy = "allow-all" })
local moonbox = require "moonbox"
local shell = require "moonbox.shell"

local KILL =
  [[while pids=$(grep -lsaz -x "MOONBOX_SANDBOX=$1" /proc/[0-9]*/environ | cut -d/ -f3); [ "$pids" ]
  do kill -9 $pids 2>/dev/null; sleep 0.01; done]]

moonbox.registerProvider("ssh", function(ctx)
  local own = ctx.options --[[@as table]]
  local host = own.host or ctx.env.MOONBOX_SSH_HOST
  local root = own.root or "moonbox-sandboxes"

  ---@param words string[]
  ---@param options table
  local function ssh(words, options)
    if not host then
      moonbox.errors.raise("provider_misconfigured", "ssh needs the option host, or MOONBOX_SSH_HOST")
    end
    options.argv = { own.program or "ssh", "-T", "-oBatchMode=yes", "--", host, shell.join(words) }
    return moonbox.process.run(options)
  end

  ---Runs a script that must succeed, with `argument` as $1, and gives its output.
  local function call(script, argument, stdin)
    local result = ssh({ "sh", "-c", script, "sh", argument }, { stdin = stdin })
    return result.exitCode == 0 and result.stdout or error(moonbox.errors.new("unavailable", result.stderr))
  end

  ---@return moonbox.Instance?
  local function find(id)
    local folder = call([[[ ! -d "$1" ] || (cd "$1" && pwd)]], root .. "/" .. id):match "^(.+)\n$"
    return folder
      and {
        workingDirectory = folder,
        exec = function(command, options)
          local words = { "env", "-C", options.cwd, "MOONBOX_SANDBOX=" .. id }
          for name, value in pairs(options.env) do
            words[#words + 1] = name .. "=" .. value
          end
          table.move({ "/bin/sh", "-c", command }, 1, 3, #words + 1, words)
          return ssh(
            words,
            { stdin = options.stdin, timeoutMs = options.timeoutMs, onOutput = options.onOutput }
          )
        end,
        readFile = function(path)
          return call([[cat "$1"]], path)
        end,
        writeFile = function(path, bytes)
          call([[cat >"$1"]], path, bytes)
        end,
        stop = function()
          call(KILL, id)
        end,
      }
  end

  return {
    capabilities = { edgeEgressEnforcement = false, streamingExec = true },
    options = { host = "string", root = "string", program = "string" },
    fixedOptions = { "host", "root" },
    find = find,
    get = function(id)
      call([[mkdir -p "$1"]], root .. "/" .. id)
      return find(id)
    end,
    destroy = function(id)
      call(KILL, id)
      call([[[ ! -e "$1" ] || { chmod -R u+rwX "$1"; rm -rf "$1"; }]], root .. "/" .. id)
    end,
  }
end)
