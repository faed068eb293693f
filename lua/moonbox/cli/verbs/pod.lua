---A pod's init container runs this; see `moonbox.providers.kubernetes.helper`.
---@type moonbox.Verb
return {
  least = 1,
  most = 1,
  main = function(_, arguments)
    assert(require("moonbox.providers.kubernetes.helper")[arguments[1]], "there is no such task")()
  end,
}
