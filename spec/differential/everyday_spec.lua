local moonbox = require "moonbox"

require("spec.support.differential").describe "everyday"

describe("unlike the real programs,", function()
  local function run(command)
    local sandbox <close> = moonbox.defineSandbox({ backend = "virtual" }):createScoped()
    return sandbox:run(command)
  end

  it("an unknown time zone is an error, not UTC", function()
    local result =
      run [[for TZ in Asia/Tokyo Asia/Tokio; do export TZ; date -d @0 +%H; awk 'BEGIN { print strftime("%H", 0) }'; done]]
    assert.equal("09\n09\n", result.stdout)
    assert.matches("unknown time zone: 'Asia/Tokio'", result.stderr)
  end)

  it("jq refuses a named zone for local time", function()
    local result = run "for zone in JST-9 Asia/Tokyo; do TZ=$zone jq -n '0 | localtime[3]'; done"
    assert.same({ "9\n", 5 }, { result.stdout, result.exitCode })
  end)

  it("jq reports a value that nests too deeply", function()
    local result = run "for n in 100 300000; do jq -n 'reduce range('$n') as $i (0; [.]) | . == .[0]'; done"
    assert.same({ "false\n", 5 }, { result.stdout, result.exitCode })
    assert.matches("nests too deeply", result.stderr)
  end)

  it("tar --transform cannot lead out of the folder", function()
    local result = run [[touch f; tar cf a.tar f; mkdir in; cd in
      tar xf ../a.tar --transform 's,f,g,'; tar xf ../a.tar --transform 's,f,../h,'; ls . ..]]
    assert.equal(".:\ng\n\n..:\na.tar\nf\nin\n", result.stdout)
  end)
end)
