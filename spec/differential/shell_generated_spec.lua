local differential = require "spec.support.differential"
local scripts = require "spec.support.shell_scripts"

local SEED = 6
local LINES = 150

describe("generated shell scripts, as with the real bash:", function()
  for _, kind in ipairs { "expansion", "pattern", "arithmetic", "control", "reading", "braces" } do
    it(kind, function()
      math.randomseed(SEED)
      local lines = {}
      for i = 1, LINES do
        lines[i] = ("printf '%d '; %s\n"):format(i, scripts[kind]())
      end
      differential.check(scripts.preamble .. table.concat(lines))
    end)
  end
end)
