local moonbox = require "moonbox"

describe("a long command", function()
  it("runs as a short one does, on both sides of what one argument holds", function()
    local sandbox <close> = moonbox.defineSandbox():createScoped()
    for _, lines in ipairs { 1, 7678, 7679, 7680, 7681, 65000 } do
      local text = ('é "$1" `x` \\ \'\n'):rep(lines)
      local result = sandbox:run("cat > f <<'END'\n" .. text .. 'END\necho "$0 $#"; exit 3')
      assert.same({ 3, "bash 0\n", "" }, { result.exitCode, result.stdout, result.stderr })
      assert.is_true(text == sandbox:readFile "f")
    end
  end)
end)
