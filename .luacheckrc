std = "lua54"
max_line_length = false -- StyLua's job
self = false
exclude_files = { "build/" }
files["spec/"] = { std = "+busted" }
files["examples/**/*_spec.lua"] = { std = "+busted" }
files["lua/types/"] = { unused = false } -- declarations have no bodies
