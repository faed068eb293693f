---What a model is told about each tool. Inputs are checked against these same schemas.
local shapes = require "moonbox.tools.shapes"

local object, record, text, integer = shapes.object, shapes.record, shapes.text, shapes.integer

local file = text "The file: absolute, or from the working directory, ~/ or $HOME/."
local place = shapes.string "The folder or file to search. Default: the working directory."
local GLOB_SYNTAX = "Without a slash it matches names at any depth, and with one it starts at `path`. "
  .. "It takes *, **, ?, [a-z] and {a,b}; a leading ! leaves matches out."
local SEARCHED = "Hidden files count; .git and what ignore files name do not."

---@type moonbox.ToolDescription[]
return {
  {
    name = "bash",
    description = "Runs a command in the sandbox's working directory and waits for it. Each call has a new shell "
      .. "and empty input. Of each stream, the last 2000 lines or 50 KiB are returned.",
    inputSchema = object({
      command = shapes.string "The command, for bash.",
      timeout = {
        type = "number",
        description = "Seconds, at least 1, until it is killed with exit code 124.",
      },
    }, { "command" }),
    outputSchema = record { exitCode = "integer", stdout = "string", stderr = "string", truncated = "boolean" },
  },
  {
    name = "read_file",
    description = 'Reads a UTF-8 text file. Each line comes as "NUMBER: TEXT", up to 50 KiB in all. Where lines '
      .. "remain, nextOffset is the offset that goes on.",
    inputSchema = object({
      filePath = file,
      offset = integer("The first line, from 1.", 1),
      limit = integer("The most lines. Default 2000.", 1),
    }, { "filePath" }),
    outputSchema = record {
      content = "string",
      path = "string",
      totalLines = "integer",
      truncated = "boolean",
      nextOffset = "integer?",
    },
    annotations = shapes.READ_ONLY,
  },
  {
    name = "write_file",
    description = "Writes a whole file, and makes its folders. A file that exists must have been read with "
      .. "read_file since it last changed.",
    inputSchema = object(
      { filePath = file, content = shapes.string "The new contents." },
      { "filePath", "content" }
    ),
    outputSchema = record { existed = "boolean", path = "string" },
  },
  {
    name = "edit_file",
    description = "Replaces passages of a UTF-8 text file: all of them, or none. Each oldText must occur once in "
      .. "the file as it was before the call, and overlap no other. Line endings need not match.",
    inputSchema = object({
      path = file,
      edits = {
        type = "array",
        minItems = 1,
        maxItems = 1000,
        items = object({
          oldText = text "The passage, without line numbers.",
          newText = shapes.string "What takes its place.",
        }, { "oldText", "newText" }),
      },
    }, { "path", "edits" }),
    outputSchema = record { path = "string", replacements = "integer" },
  },
  {
    name = "glob",
    description = "Lists the files that match a glob, as sorted absolute paths. " .. SEARCHED,
    inputSchema = object({
      pattern = text("A glob such as **/*.ts. " .. GLOB_SYNTAX),
      path = place,
      limit = integer("The most files. Default 100.", 1, 1000),
    }, { "pattern" }),
    outputSchema = record { content = "string", count = "integer", path = "string", truncated = "boolean" },
    annotations = shapes.READ_ONLY,
  },
  {
    name = "grep",
    description = "Finds the lines of text files that match a regular expression. " .. SEARCHED,
    inputSchema = object({
      pattern = shapes.string "A Perl-style regular expression, matched against one line at a time.",
      path = place,
      glob = shapes.string("Searches only the files that match. " .. GLOB_SYNTAX),
      ignoreCase = shapes.flag "Letter case does not count.",
      literal = shapes.flag "The pattern is plain text.",
      context = integer("Lines to show before and after each match.", 0, 1000),
      limit = integer(
        "The most matches in each file, or the most files in the other modes. Default 100.",
        1,
        1000
      ),
      outputMode = {
        type = "string",
        enum = { "content", "files_with_matches", "count" },
        description = "Rows of PATH:LINE:TEXT (the default), of PATH, or of PATH:COUNT.",
      },
    }, { "pattern" }),
    outputSchema = record {
      content = "string",
      matchCount = "integer",
      outputMode = "string",
      path = "string",
      truncated = "boolean",
    },
    annotations = shapes.READ_ONLY,
  },
}
