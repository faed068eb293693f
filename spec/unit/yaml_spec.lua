local harness = require "spec.support.harness"
local yaml = require "moonbox.extension.yaml"

describe("YAML", function()
  it("gives tables, texts and booleans", function()
    local text =
      'a:\n- b: true\n  c: "true"\n  d: 007\n  e: ~\n- &x [1, {f: g}]\n- *x\ntrue: |\n  two\n  lines\n'
    local list = { "1", { f = "g" } }
    local expected = { a = { { b = true, c = "true", d = "007" }, list, list }, ["true"] = "two\nlines\n" }
    assert.same(expected, yaml.decode(text))
    assert.same(expected, yaml.decode("\239\187\191" .. text:gsub("\n", "\r\n")))
    assert.same({ a = { "b" } }, yaml.decode '{"a": ["b"]}')
    assert.is_nil(yaml.decode "# nothing\n")
  end)

  it("names the line of a mistake, and quotes nothing", function()
    local failure = harness.failure(yaml.decode, "a: b\ntoken: s3cret: x\n")
    assert.matches("^line 2: ", failure.message)
    assert.not_matches("s3cret", failure.message)
    assert.matches("alias", harness.failure(yaml.decode, "a: *b").message)
  end)

  it("has a limit on nesting", function()
    assert.is_table(yaml.decode(("["):rep(100) .. ("]"):rep(100)))
    assert.matches("limit of 100", harness.failure(yaml.decode, ("["):rep(100000)).message)
  end)
end)
