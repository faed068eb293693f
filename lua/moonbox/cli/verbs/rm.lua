local errors = require "moonbox.errors"

---@type moonbox.Verb
return {
  summary = "remove a sandbox with all its files",
  details = "A sandbox that is already gone is fine.",
  sandbox = true,
  options = { { long = "force", help = "do not run the definition's onDestroy" } },
  main = function(options)
    local lifecycle = require "moonbox.lifecycle"
    local target = require "moonbox.cli.target"
    local definition, id = target.locate(options)
    local found, sandbox = pcall(lifecycle.find, definition, id)
    if not found and errors.is(sandbox, "cancelled") then
      error(sandbox)
    elseif not found and errors.is(sandbox, "not_found") then
      require("moonbox.messages").say(
        "there is no such sandbox, so there is nothing to remove",
        target.namesake(options)
      )
    elseif found and not options.force then
      local record = sandbox._record
      if (record.hooks or {}).onDestroy and not definition.file then
        errors.raise(
          "invalid_options",
          ("the sandbox %s is kept, because the onDestroy of %s must run first"):format(
            id,
            record.definition or "its definition"
          ),
          "name its definition with -f, or skip the hook with --force"
        )
      end
      sandbox:destroy()
    end
    if not found or options.force then
      require("moonbox.removal").destroy(definition, id)
    end
    require("moonbox.debris").sweep(definition)
    local kept = #require("moonbox.snapshots").list(definition, { sandbox = id })
    if kept > 0 then
      require("moonbox.messages").say(
        ("its snapshots are kept: %d"):format(kept),
        "`moonbox snapshots` lists them, and `moonbox snapshot --rm ID` removes one"
      )
    end
  end,
}
