local differential = require "spec.support.differential"

for _, subject in ipairs { "syntax", "expansion", "variables", "builtins", "errors" } do
  differential.describe("shell_" .. subject)
end
