-- The same cases as on native.
local harness = require "spec.support.harness"

require("spec.support.docker").useInWorld()
for _, name in ipairs { "reach", "rules", "changes" } do
  assert(loadfile(("%s/spec/functional/network/%s_spec.lua"):format(harness.root, name), "t", _ENV))()
end
