---moonbox starts this itself.
---@type moonbox.Verb
return {
  main = function()
    require("moonbox.host.rights").serve()
  end,
}
