---moonbox starts this itself; see `moonbox.calls.steward`.
---@type moonbox.Verb
return {
  main = function()
    require("moonbox.calls.steward").serve()
  end,
}
