local arguments = require "moonbox.cli.arguments"
local output = require "moonbox.cli.output"

---@type moonbox.Verb
return {
  summary = "list the images of native sandboxes, or pull the latest of one",
  usage = "ls | pull IMAGE...",
  details = "Existing sandboxes keep the image that they have. `moonbox gc` removes those that none uses.",
  options = { arguments.json },
  choices = { "ls", "pull" },
  least = 1,
  most = math.huge,
  main = function(options, words)
    if words[1] == "ls" and #words == 1 then
      local images = require("moonbox.providers.native.image_store").list()
      output.listing(options, images, { "NAME", "ID", "MB", "PULLED", "USES" }, function(image)
        return {
          image.name,
          image.id:sub(1, 12),
          ("%.1f"):format(image.size / 1e6),
          output.time(image.pulledAt),
          image.uses,
        }
      end)
    elseif words[1] == "pull" and #words > 1 then
      for index = 2, #words do
        local request =
          { image = words[index], resolvePath = require("moonbox.paths").resolve, refresh = true }
        print(
          words[index] == "host" and "host"
            or require("moonbox.providers.native.image").obtain(request):match "^%x+"
        )
      end
    else
      arguments.misuse "image takes ls, or pull and the names of images"
    end
  end,
}
