local harness = require "spec.support.harness"
local moonbox = require "moonbox"

local FOLDER = {}

-- Files by their paths, and the functions over them.
local function inMemory(files)
  local source = {}
  function source.stat(path)
    return files[path] and { type = files[path] == FOLDER and "directory" or "file" }
  end
  function source.readFile(path)
    return path == "/broken" and error "the store is down" or files[path]
  end
  function source.readdir(folder)
    local names = {}
    for path in pairs(files) do
      local parent, name = path:match "^(.*)/(.*)"
      names[#names + 1] = (parent == "" and "/" or parent) == folder and name or nil
    end
    return names
  end
  function source.writeFile(path, bytes)
    files[path] = bytes:find "forbidden" and error "EACCES" or bytes
  end
  function source.mkdir(path)
    files[path] = FOLDER
  end
  function source.rm(path)
    files[path] = nil
  end
  return source
end

local function define(provider, mounts, commands)
  return moonbox.defineSandbox { backend = moonbox.backend(provider, { mounts = mounts }), commands = commands }
end

describe("a filesystem written in Lua", function()
  local files, sandbox = {}, nil
  local waiting = false
  setup(function()
    local slow = inMemory { ["/file"] = "late" }
    function slow.stat()
      waiting = true
      moonbox.sleep(math.huge)
    end
    sandbox = define("virtual", {
      { source = inMemory(files), mountPoint = "/store", mode = "rw" },
      { source = inMemory { ["/fixed"] = "text" }, mountPoint = "/mnt/ro" },
      { source = slow, mountPoint = "/slow" },
    }, {
      show = function(ctx)
        return ctx.fs:readFile(ctx.args[1])
      end,
    }):create()
  end)

  before_each(function()
    for path in pairs(files) do
      files[path] = nil
    end
    files["/a"], files["/d"], files["/d/b"] = "one\n", FOLDER, "two\n"
  end)

  local function output(command)
    local result = sandbox:run { command = command, workingDirectory = "/store" }
    return result.stdout .. result.stderr
  end

  it("serves the file calls of the API, through links too", function()
    local bytes = ("\0\1\255"):rep(1000000)
    sandbox:writeFile("/store/new/large", bytes)
    assert.is_true(bytes == files["/new/large"] and bytes == sandbox:readFile "/store/new/large")
    sandbox:rename("/store/a", "/store/d/c")
    assert.same({ "b", "c" }, { sandbox:listDir("/store/d")[1].name, sandbox:listDir("/store/d")[2].name })
    assert.equal(4, sandbox:stat("/store/d/c").size)
    sandbox:run { argv = { "ln", "-s", "/store/d", "link" } }
    assert.equal("two\n", sandbox:readFile "link/b")
    assert.is_nil(sandbox:readFile "/store/a")
    assert.equal("EACCES", harness.failure(sandbox.writeFile, sandbox, "/store/d/b", "forbidden").reason)
    assert.equal("two\n", sandbox:run({ argv = { "show", "b" }, workingDirectory = "/store/d" }).stdout)
    assert.matches("/store/d/b", sandbox.tools.grep({ pattern = "two", path = "/store" }).content)
    sandbox:removePath("/store/d", { recursive = true })
    sandbox:removePath("/store/new", { recursive = true })
    assert.same({}, files)
  end)

  it("serves the shell and its utilities", function()
    assert.equal("one\ntwo\n./a\n./d/b\n", output "cat a d/b; find . -type f | sort")
    assert.equal("x\ny\nz\n", output "echo x >n; echo y >>n; (echo z) >>n; cat n")
    assert.equal("1\n2\n", output "exec 3>log; echo 1 >&3; seq 2 2 >&3; cat log")
    assert.equal(
      "",
      output "sed -i s/one/uno/ a; sort -ro log log; mv d e; cp -r e /tmp/e; cp /tmp/e/b c; rm n; touch t"
    )
    assert.same({
      ["/a"] = "uno\n",
      ["/c"] = "two\n",
      ["/e"] = FOLDER,
      ["/e/b"] = "two\n",
      ["/log"] = "2\n1\n",
      ["/t"] = "",
    }, files)
  end)

  it("takes trees that are moved and unpacked into it, and runs its scripts", function()
    local prepare = "mkdir -p /tmp/tree/in; echo 'echo ran' >/tmp/tree/in/f; tar -C /tmp -czf t.tgz tree; "
    assert.equal(
      "ran\n",
      output(prepare .. "mv /tmp/tree moved; tar xf t.tgz; diff -r tree moved; bash tree/in/f")
    )
  end)

  it("keeps what a background process writes after its parent has let go", function()
    output "{ echo early; { sleep 0.05; echo late; } & } >both; wait"
    assert.equal("early\nlate\n", files["/both"])
  end)

  it("answers more commands at once than can run", function()
    assert.equal("80\n", output "for i in {1..80}; do show a & done | wc -l")
  end)

  it("is written under a low limit on open files", function()
    assert.equal("1\n2\n", output "exec 3>log; ulimit -n 20; echo 1 >&3; echo 2 >&3; exec 3>&-; cat log")
  end)

  it("loses no append of processes that run side by side", function()
    assert.equal("20\n", output "for i in {1..20}; do echo $i >>all & done; wait; wc -l <all")
  end)

  it("fails only the call that meets an error", function()
    files["/broken"] = ""
    assert.matches(
      "^one\n/store: [^/]*: the store is down\ncat: broken: Input/output error\n$",
      output "cat broken a"
    )
    assert.matches(
      "^1\n.*cannot write /store/a: Permission denied",
      output "echo forbidden | cat >a; echo $?"
    )
    assert.matches("^1\n.*cannot write /store/a: Permission denied", output "echo forbidden >a; echo $?")
    assert.equal("one\n", files["/a"])
    assert.matches("No such file or directory", output "echo x >missing/file")
    assert.matches("Directory not empty", output "rmdir d")
    assert.matches("^text.*Read%-only file system", output "cat /mnt/ro/fixed; echo x >/mnt/ro/fixed")
  end)

  it("costs gzip and tar no source when it refuses what they write", function()
    local function leftBy(command, text)
      files["/f"] = nil
      local script = "(cd $(mktemp -d); yes %s | head -99 >f; gzip <f >/store/f.gz; %s; ls f /store/f.gz)"
      return sandbox:run(script:format(text, command)).stdout
    end
    assert.equal("f\n", leftBy("gzip -d /store/f.gz", "allowed"))
    assert.equal("/store/f.gz\nf\n", leftBy("gzip -d /store/f.gz", "forbidden"))
    assert.equal("/store/f.gz\n", leftBy("tar --remove-files -cf /store/f f", "allowed"))
    assert.equal("/store/f.gz\nf\n", leftBy("tar --remove-files -cf /store/f f", "forbidden"))
    assert.matches("^2\n", output "echo forbidden >/tmp/g; tar -C /tmp -c g | tar x; echo $?")
  end)

  it("holds up nothing else while a function waits", function()
    local failure = harness.failure(moonbox.all, {
      function()
        sandbox:readFile "/slow/file"
      end,
      function()
        harness.eventually(function()
          return waiting
        end)
        error(sandbox:readFile "/store/a", 0)
      end,
    })
    assert.equal("one\n", failure)
  end)
end)

describe("the manual's filesystem", function()
  it("works from the command line, and keeps its state between callers", function()
    local manual = moonbox.fs.readFile(harness.root .. "/docs/mounts.md")
    local folder = harness.folder { ["sandbox.lua"] = manual:match "written in Lua.-```lua\n(.-)```" }
    local function run(command)
      return harness.ok { "run", "-f", folder .. "/sandbox.lua", "-s", "s", "-c", command }
    end
    assert.equal("water the plants\n", run "cat /notes/today.txt; echo rest >/notes/sunday.txt")
    assert.equal("sunday.txt\ntoday.txt\nrest\n", run "ls /notes; cat /notes/sunday.txt")
  end)
end)

describe("functions as a source are refused", function()
  local function refusal(provider, source, mode)
    return harness.failure(define, provider, { { source = source, mountPoint = "/m", mode = mode } }).message
  end

  it("on another provider, as an overlay, and where one is missing", function()
    assert.truthy(define("virtual", { { source = inMemory {}, mountPoint = "/m" } }))
    assert.matches("luaFilesystems, which the provider native lacks", refusal("native", inMemory {}))
    assert.matches('must be "ro" or "rw"', refusal("virtual", inMemory {}, "overlay"))
    assert.matches("lacks readFile", refusal("virtual", { stat = print }))
    assert.matches(
      "needs writeFile",
      refusal("virtual", { stat = print, readFile = print, readdir = print }, "rw")
    )
  end)
end)
