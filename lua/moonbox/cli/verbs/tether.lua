---moonbox starts this itself; see `moonbox.container.tether`.
---@type moonbox.Verb
return {
  least = 2,
  most = 2,
  main = function(_, arguments)
    require("moonbox.container.tether").serve(arguments[1], arguments[2])
  end,
}
