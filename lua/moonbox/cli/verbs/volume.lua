local arguments = require "moonbox.cli.arguments"

---@type moonbox.Verb
return {
  summary = "list or remove the named volumes of native sandboxes",
  usage = "ls | rm NAME...",
  options = { arguments.json },
  least = 1,
  most = math.huge,
  main = function(options, words)
    local volumes = require "moonbox.host.volumes"
    if words[1] == "ls" and #words == 1 then
      require("moonbox.cli.output").listing(
        options,
        volumes.list(),
        { "NAME", "USED BY", "PATH" },
        function(volume)
          return { volume.name, volume.usedBy[1] and table.concat(volume.usedBy, ",") or "-", volume.path }
        end
      )
    elseif words[1] == "rm" and #words > 1 then
      for index = 2, #words do
        volumes.remove(words[index])
      end
    else
      arguments.misuse "volume takes ls, or rm and the names of volumes"
    end
  end,
}
