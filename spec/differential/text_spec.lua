local differential = require "spec.support.differential"

for _, name in ipairs { "slices", "sort" } do
  differential.describe(name)
end
