-- The control: harm of each kind that a campaign looks for, done behind the model's back.
local leftovers = require "spec.support.faults.leftovers"
local machine = require "spec.support.faults.machine"

-- `play` takes an undisturbed turn with a caller whose script stays.
return function(sessions, play, caller)
  leftovers.patienceMs = 0
  local function secretly(session, request)
    request.file, request.session = session.provider.file, session.name
    assert(caller:lua(request).ok)
  end
  play("write", sessions[1])
  secretly(sessions[1], { verb = "run", command = "rm -f a b c" })
  play("read", sessions[2])
  secretly(sessions[2], { verb = "remove" })
  play("remove", sessions[3])
  local policy = { allow = { "server.test:8000" }, hosts = { ["server.test"] = "127.0.0.1" } }
  secretly(sessions[3], { verb = "setPolicy", policy = policy })
  play("fetch", sessions[3])
  secretly(sessions[4], { verb = "run", command = "mkdir a" }) -- which cannot be read as a file
  machine.shell(([[cd %s; mkdir mounted sandboxes/local/stray
    touch sandboxes/local/stray/file; mount -t tmpfs stray mounted
    setsid bash -c 'for i in {1..40}; do exec {fd}</dev/null; done; exec sleep 601' >/dev/null 2>&1 &
    until grep -q sleep /proc/$!/comm; do sleep .01; done]]):format(machine.home))
end
