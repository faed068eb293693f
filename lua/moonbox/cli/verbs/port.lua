---@type moonbox.Verb
return {
  summary = "expose a port of a sandbox, and print its URL and any header that it needs",
  usage = "PORT",
  sandbox = true,
  least = 1,
  main = function(options, arguments)
    local port = arguments[1]:find "^%d+$" and math.tointeger(tonumber(arguments[1]))
    if not port or port < 1 or port > 65535 then
      require("moonbox.cli.arguments").misuse(("%s is not a port from 1 to 65535"):format(arguments[1]))
    end
    local sandbox <close> = require("moonbox.cli.target").existing(options)
    local endpoint = sandbox:exposePort(port --[[@as integer]]) --[[@as table]]
    print(endpoint.url)
    for name, value in pairs(endpoint.headers or {}) do
      print(name .. ": " .. value)
    end
  end,
}
