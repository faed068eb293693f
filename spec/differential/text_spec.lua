local differential = require "spec.support.differential"

for _, name in ipairs { "slices", "sort", "grep" } do
  differential.describe(name)
end
