---moonbox starts this itself.
---@type moonbox.Verb
return {
  main = function()
    require("moonbox.providers.native.rights").serve()
  end,
}
