---moonbox starts this itself; see `moonbox.keeper.server`.
---@type moonbox.Verb
return {
  main = function()
    require("moonbox.keeper.server").run()
  end,
}
