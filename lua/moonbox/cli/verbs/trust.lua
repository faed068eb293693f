local arguments = require "moonbox.cli.arguments"

---@type moonbox.Verb
return {
  summary = "let ./sandbox.lua, as it is now, run without -f",
  usage = "[FILE]...",
  details = "This runs the definition, and trusts each file that it loads. Name any FILE that only a hook loads.",
  options = { arguments.file, { long = "revoke", help = "stop trusting it" } },
  most = math.huge,
  main = function(options, others)
    local fs, source, trust = require "moonbox.core.fs", require "moonbox.source", require "moonbox.trust"
    local named = options.file or require("moonbox.cli.target").DEFAULT_FILE
    local file = fs.realPath(named)
      or error(require("moonbox.errors").new("not_found", "there is no file " .. named))
    if options.revoke then
      return trust.revoke(file)
    end
    source.guard = trust.guard(file, function(path)
      require("moonbox.messages").say("trusting " .. path)
      return true
    end)
    for _, other in ipairs(others) do
      source.compile(require("moonbox.paths").resolve(other))
    end
    require("moonbox.definition").loadFile(file, true)
  end,
}
