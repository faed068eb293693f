---moonbox starts this itself; see `moonbox.janitor`.
---@type moonbox.Verb
return {
  main = function()
    require("moonbox.janitor").serve()
  end,
}
