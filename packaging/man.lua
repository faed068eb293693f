---Prints the man page, from the tables that parse the command line and give `--help`.
---usage: moonbox script man.lua DATE
local arguments = require "moonbox.cli.arguments"
local help = require "moonbox.cli.help"
local moonbox = require "moonbox"

local HEAD = [[
.TH MOONBOX 1 %s "moonbox %s" "User Commands"
.nh
.ad l
.SH NAME
moonbox \- run commands in isolated sandboxes that keep their files
.SH SYNOPSIS
.B moonbox
%s
.SH DESCRIPTION
moonbox runs agents' commands and untrusted code in sandboxes, under a network policy and with secrets that
stay outside.
A file named \fIsandbox.lua\fR describes a sandbox, and a session gives it a name by which later calls find it.
.SH VERBS]]

local TAIL = [[
.SH EXIT STATUS
Unless a verb says otherwise above: 0 on success, 1 on failure, 2 on wrong usage.
.SH FILES
.TP
.I ./sandbox.lua
The default definition, once it is trusted.
.TP
.I ~/.local/state/moonbox
Sandboxes, snapshots and images, unless \fBMOONBOX_HOME\fR or \fBXDG_STATE_HOME\fR is set.
.TP
.I ~/.config/moonbox/providers
Provider plugins, unless \fBXDG_CONFIG_HOME\fR is set.
.SH SEE ALSO
The manual starts at \fIshare/doc/moonbox/README.md\fR, under the prefix that holds \fIbin/moonbox\fR.
Its page on definitions lists the environment variables.]]

local ESCAPES = { ["\\"] = "\\e", ["-"] = "\\-", ["'"] = "\\(aq", ['"'] = "\\(dq", ["~"] = "\\(ti" }

---One line as roff, with what is in backquotes in bold.
---@param text string
---@return string
local function roff(text)
  return "\\&" .. text:gsub(".", ESCAPES):gsub("`(.-)`", "\\fB%1\\fR")
end

---@param option moonbox.CliOption
local function printOption(option)
  local short = option.short and ("`-%s`, "):format(option.short) or ""
  local value = option.value and (" \\fI%s\\fR"):format(roff(option.value)) or ""
  print(".TP\n" .. roff(("%s`--%s`"):format(short, option.long)) .. value)
  print(roff(option.help))
end

---@param name string
---@param verb moonbox.Verb
local function printVerb(name, verb)
  print(".SS " .. roff(help.usage(name, verb)))
  for line in help.description(verb):gmatch "[^\n]+" do
    -- Prose is filled anew; an entry of a list keeps its own line.
    print(((line:find "^ " or line:find "^%S+: ") and ".br\n" or "") .. roff(line:match "^ *(.*)"))
  end
  for _, option in ipairs(arguments.optionsOf(verb)) do
    printOption(option)
  end
end

print(HEAD:format(arg[1], moonbox.version, roff(help.SYNOPSIS)))
local names, verbs = help.verbs()
for _, name in ipairs(names) do
  printVerb(name, verbs[name])
end
print(TAIL)
