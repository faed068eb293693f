local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"
local trees = require "spec.support.trees"

local onHost = trees.onHost

local FILES = "find . -name .git -prune -o -type f -printf '%P\\n' | LC_ALL=C sort"
local AS_GIT = "git ls-files -co --exclude-standard | LC_ALL=C sort"
local COMMIT = "git -c user.name=a -c user.email=a@example.com commit -q --allow-empty -m m"

local function inCopy(folder, command, env)
  return harness.ok({ "run", "--workspace=.", "-c", command }, { cwd = folder, env = env })
end

describe("a workspace", function()
  after_each(function()
    harness.ok { "gc" }
  end)

  it("follows git through edits to the rules outside it", function()
    local top, home = harness.folder { [".gitignore"] = ".env\n" }, harness.folder()
    local folder = top .. "/apps/web"
    onHost(top, "git init -q; mkdir -p apps/web/{src,out}; touch apps/web/{,src/,out/}{.env,a,b,c,d,'{a,b}'}")
    local env = { HOME = home, XDG_CONFIG_HOME = "" }
    for _, edit in ipairs {
      "true",
      "printf '/apps/web/a\\r\\n{a,b}\\r\\nout/\\r\\n' >> ../../.gitignore",
      "printf '!/web/a\\nweb/src/b\\n' > ../.gitignore",
      "git add -f src/.env out/a",
      "echo c > ../../.git/info/exclude",
      "mkdir -p ~/.config/git; echo d > ~/.config/git/ignore",
      "echo '!src/d' > .gitignore",
      "echo b > ~/mine; git config --global core.excludesFile '~/mine'",
      "echo a > '../../our #1'; git config core.excludesFile 'our #1'",
      "git rm -qf --cached src/.env",
      "rm ../../.gitignore",
    } do
      local expected = onHost(folder, ("export HOME=%s; %s; %s"):format(home, edit, AS_GIT))
      moonbox.sleep(15) -- a stamp is trusted only once it is in the past
      assert.equal(expected, inCopy(folder, FILES, env), edit)
    end
  end)

  it("obeys XDG_CONFIG_HOME, and no rules above its checkout", function()
    local outer = harness.folder { [".gitignore"] = "a", ["git/ignore"] = "b", ["p/a"] = "", ["p/b"] = "" }
    onHost(outer, "git init -q; git init -q p")
    assert.equal("a\nb\n", inCopy(outer .. "/p", FILES))
    assert.equal("a\n", inCopy(outer .. "/p", FILES, { XDG_CONFIG_HOME = outer }))
  end)

  it("that is a linked work tree has its index and excludes", function()
    local top = harness.folder { ["main/.gitignore"] = "*.log", ["main/kept.log"] = "" }
    onHost(top .. "/main", "git init -q; git add -f .; " .. COMMIT .. "; git worktree add -q ../linked")
    onHost(top, "echo .env > main/.git/info/exclude; touch linked/{.env,junk.log,new}")
    assert.equal(".gitignore\nkept.log\nnew\n", inCopy(top .. "/linked", FILES))
  end)

  it("is copied from an ignored folder, less what other rules name", function()
    for _, rule in ipairs { "tmp/", "/tmp/*", "tmp/**", "*", "p" } do
      local top =
        harness.folder { [".gitignore"] = ".env\n" .. rule, ["tmp/p/d/f"] = "", ["tmp/p/.env"] = "" }
      onHost(top, "git init -q; git add -f .gitignore")
      assert.equal("d/f\n", inCopy(top .. "/tmp/p", FILES), rule)
    end
  end)

  for _, flag in ipairs { "--workspace=.", "--mount=.:/workspace:overlay" } do
    for _, place in ipairs { "", "/p" } do
      it(("gives a patch by the same rules with %s in .%s"):format(flag, place), function()
        local top = harness.folder { [".gitignore"] = ".env\n*.gen\n" }
        local folder, session = top .. place, harness.unique "patch"
        onHost(top, "git init -q; mkdir p; echo notes > .git/info/exclude")
        onHost(folder, "echo mine > .env; echo 1 > a.gen; git add -f a.gen")
        local edit = "echo theirs > .env; echo 2 >> a.gen; touch b.gen notes new"
        harness.ok({ "run", "-s", session, flag, "-c", edit }, { cwd = folder })
        local patch = harness.ok({ "diff", "-s", session, "--patch" }, { cwd = folder })
        harness.ok({ "rm", "-s", session }, { cwd = folder })
        assert.equal(0, checks.shell("git apply", { cwd = folder, stdin = patch }).exitCode)
        assert.equal("mine\n1\n2\na.gen\nnew\n", onHost(folder, "cat .env a.gen; ls -I p"))
      end)
    end
  end
end)

describe("git's credentials", function()
  local SETTINGS = [[
# url = https://me:DUMMY@example.com/old
[remote "origin"]
  URL = "https://me:DUM\
MY@example.com/a@b" ; DUMMY
  pushurl = HTTPS://DUMMY@example.com/a
  pushurl = ssh://git:DUMMY@example.com/a
  pushurl = git@example.com:a
  proxy = me:DUMMY@example.com:3128
[url "https://me:p@DUMMY@example.com/"] insteadOf = ssh://git@example.com/
[http "https://example.com/"]
  extraHeader = AUTHORIZATION: basic DUMMY
  proxy = socks5://me:DUMMY@example.com
  sslVerify
[credential]
  helper = "!f() { echo password=DUMMY; }; f"
[sendemail]
  smtpPass = DUMMY
]]
  local PLAIN = [[
remote.origin.url=https://example.com/a@b
remote.origin.pushurl=HTTPS://example.com/a
remote.origin.pushurl=ssh://git@example.com/a
remote.origin.pushurl=git@example.com:a
remote.origin.proxy=example.com:3128
url.https://example.com/.insteadof=ssh://git@example.com/
http.https://example.com/.proxy=socks5://example.com
http.https://example.com/.sslverify
]]

  after_each(function()
    harness.ok { "gc" }
  end)

  for _, provider in ipairs(trees.PROVIDERS) do
    it("reach neither a sandbox on " .. provider .. " nor the store", function()
      local folder = harness.folder { settings = SETTINGS, control = "CONTROL" }
      onHost(folder, [[git init -q; git init -q nested; git init -q --bare .git/modules/a/b
        GIT_REFLOG_ACTION='pull https://me:DUMMY@example.com/a' ]] .. COMMIT .. [[

        git worktree add -q linked; git branch config
        for file in .git/{,modules/a/b/}config {.git,.git/worktrees/linked}/config.worktree nested/.git/config
        do cat settings >> $file; done; mv settings .git/config.orig
        echo "$(git rev-parse HEAD)		https://DUMMY@example.com/a" > .git/FETCH_HEAD]])
      local sums = "find . -type f -exec md5sum {} +"
      local before = onHost(folder, sums)
      assert.equal("9\n", onHost(folder, "grep -rl DUMMY . | wc -l"))

      local sandbox <close> = trees.define(provider, { workspace = folder }):createScoped()
      assert.equal("./control\n", trees.sh(sandbox, "grep -rlE 'DUM|CONTROL' ."))
      assert.equal(PLAIN, trees.sh(sandbox, "git config --local -l | grep -v ^core"))
      trees.sh(
        sandbox,
        COMMIT .. "; git log config FETCH_HEAD; git reflog | grep 'pull https://example.com/a'"
      )
      local stored = onHost(trees.stored(provider, ""), "grep -rahoE 'DUMMY|CONTROL' . | sort -u")
      assert.equal("CONTROL\n", stored)
      assert.equal(before, onHost(folder, sums))
    end)
  end

  it("can change with no new template, while other settings make one", function()
    local folder, builds = harness.folder(), 0
    local counter = harness.folder() .. "/builds"
    local definition = trees.define("native", {
      workspace = folder,
      bootstrap = function()
        io.open(counter, "a"):write("x"):close()
      end,
    })
    onHost(folder, "git init -q")
    for _, step in ipairs { { "one@example.com", 1 }, { "longer@example.com", 0 }, { "one@example.org", 1 } } do
      onHost(folder, "git config remote.o.url https://" .. step[1])
      builds = builds + step[2]
      for _, edit in ipairs { "true", "true", "touch .git/HEAD" } do
        onHost(folder, edit)
        moonbox.sleep(15)
        local sandbox <close> = definition:createScoped()
        assert.equal(
          "https://" .. step[1]:match "@(.*)" .. "\n",
          trees.sh(sandbox, "git config remote.o.url")
        )
      end
      assert.equal(builds, #moonbox.fs.readFile(counter))
    end
  end)

  it("go while random other settings keep their values", function()
    math.randomseed(5)
    local pieces = { " ", "\t", "\n", '"', "\\", "#", ";", "=", "é", "a", "]", ".", "@" }
    local function random()
      local text = ""
      for _ = 1, math.random(0, 6) do
        text = text .. pieces[math.random(#pieces)]
      end
      return text
    end
    local folder = harness.folder()
    onHost(folder, "git init -q")
    for _ = 1, 60 do
      local argv = { "git", "config", "--add", "s.x" .. random():gsub("\n", "") .. ".k", random() }
      assert.equal(0, moonbox.process.run({ argv = argv, cwd = folder }).exitCode)
    end
    assert.equal(onHost(folder, "git config --local -l"), inCopy(folder, "git config --local -l"))
  end)

  it("stop the copy where the settings are malformed", function()
    local folder = harness.folder()
    onHost(folder, "git init -q; echo '[broken' | tee .git/config.lock")
    inCopy(folder, "git status")
    onHost(folder, "cat .git/config.lock >> .git/config")
    local result = harness.cli({ "run", "--workspace=.", "-c", "true" }, { cwd = folder })
    checks.contains(result.stderr, folder .. "/.git/config is malformed")
  end)
end)
