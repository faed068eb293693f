---Not for users: makes a template's next spare.
---@type moonbox.Verb
return {
  least = 1,
  most = 1,
  main = function(_, arguments)
    require("moonbox.templates.spares").restock(arguments[1])
  end,
}
