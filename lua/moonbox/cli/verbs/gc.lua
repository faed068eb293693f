local arguments = require "moonbox.cli.arguments"

---@param place moonbox.Place
---@param id string
---@param given? moonbox.Definition
---@return "unfinished"|"expired"|nil # Why it was removed.
local function collect(place, id, given)
  if require("moonbox.store").isWhole(place.directory .. "/" .. id) then
    return require("moonbox.expiry").collect(place, id, given) and "expired" or nil
  end
  return require("moonbox.debris").clearSandbox(place, id) and "unfinished" or nil
end

---@type moonbox.Verb
return {
  summary = "remove what has expired, unused templates and layers, and what killed callers left half made",
  options = { arguments.file, arguments.json },
  main = function(options)
    local given = require("moonbox.cli.target").definitionForListing(options)
    local removed, status = {}, 0
    ---One thing that resists must not keep the rest from their turn.
    ---@param step function
    ---@return any
    local function attempt(step, ...)
      local ok, result = pcall(step, ...)
      if ok then
        return result
      elseif require("moonbox.errors").is(result, "cancelled") then
        error(result)
      end
      require("moonbox.messages").report(result)
      status = 1
    end
    if given and given.provider.records and given.provider.idleSince then -- other machines share its sandboxes
      for _, id in ipairs(attempt(require("moonbox.records").collect, given) or {}) do
        removed[#removed + 1] = { id = id, provider = given.providerName, reason = "unfinished" }
      end
    end
    for _, place in ipairs(require("moonbox.inventory").places(given)) do
      for _, id in ipairs(require("moonbox.core.fs").list(place.directory) or {}) do
        local reason = id:sub(1, 1) ~= "." and attempt(collect, place, id, given) or nil
        removed[#removed + 1] = reason and { id = id, provider = place.provider, reason = reason }
      end
    end
    for _, definition in ipairs(require("moonbox.inventory").definitions(given)) do
      for _, kind in ipairs { { "moonbox.snapshots", "unfinished" }, { "moonbox.templates", "unused" } } do
        for _, id in ipairs(attempt(require(kind[1]).collect, definition) or {}) do
          removed[#removed + 1] = { id = id, provider = definition.providerName, reason = kind[2] }
        end
      end
    end
    for _, digest in ipairs(attempt(require("moonbox.providers.native.image_store").collect) or {}) do
      removed[#removed + 1] = { id = digest, provider = "native", reason = "unused" }
    end
    require("moonbox.cli.output").listing(
      options,
      removed,
      { "REMOVED", "PROVIDER", "REASON" },
      function(item)
        return { item.id, item.provider, item.reason }
      end
    )
    return status
  end,
}
