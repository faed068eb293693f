---moonbox starts this itself; see `moonbox.expiry.warden`.
---@type moonbox.Verb
return {
  main = function()
    require("moonbox.expiry.warden").serve()
  end,
}
