local differential = require "spec.support.differential"

for _, name in ipairs { "slices", "sort", "grep", "columns" } do
  differential.describe(name)
end
