local checks = require "spec.support.checks"
local harness = require "spec.support.harness"
local moonbox = require "moonbox"

describe("ordinary work in a native sandbox", function()
  local session = checks.session(harness.definition "{}")

  for name, case in pairs {
    ["Python's asyncio"] = {
      [[python3 -c '
import asyncio
async def main():
    async def greet(_, writer): writer.write(b"served"); writer.close()
    server = await asyncio.start_server(greet, "localhost", 8000)
    reader, _ = await asyncio.open_connection("localhost", 8000)
    child = await asyncio.create_subprocess_shell("exit 3")
    print((await reader.read()).decode(), await child.wait())
asyncio.run(main())']],
      "served 3\n",
    },
    ["Python's multiprocessing"] = {
      [[python3 -c '
import multiprocessing as m
with m.Pool(2) as pool, m.Manager() as manager: print(pool.map(abs, [-1, -2]), manager.list([3]))']],
      "[1, 2] [3]\n",
    },
    ["Python's terminals, users and certificates"] = {
      [[python3 -c '
import getpass, os, socket, ssl
print(os.ttyname(os.openpty()[1])[:9], getpass.getuser(), socket.gethostbyname(socket.gethostname()),
      os.path.isdir(ssl.get_default_verify_paths().capath))']],
      "/dev/pts/ user 127.0.0.1 True\n",
    },
    ["a Python venv"] = {
      [[python3 -m venv v && v/bin/python -c 'import pip, sys; print(sys.prefix)']],
      "/workspace/v\n",
    },
    ["Node with threads, children, WebAssembly and a server on port 80"] = {
      [[node -e '
new WebAssembly.Memory({ initial: 1 }); os.userInfo(); os.networkInterfaces();
new worker_threads.Worker("", { eval: true });
const server = http.createServer((_, out) => out.end(child_process.execSync("echo node"))).listen(80, () =>
  http.get("http://localhost", { agent: false }, (reply) => { reply.pipe(process.stdout); server.close() }))']],
      "node\n",
    },
    ["gcc and make"] = {
      [[printf '#include <stdio.h>\nint main(void) { puts("built"); }' > m.c && make -sj2 m && ./m]],
      "built\n",
    },
    ["process substitution"] = { "diff <(echo a) <(echo a) && echo b > >(tr b c)", "c\n" },
    ["the standard devices"] = {
      "echo a | cat /dev/stdin >/dev/stdout; echo b >/dev/fd/1; echo >/dev/stderr; head -c3 /dev/urandom | wc -c",
      "a\nb\n3\n",
    },
    ["named pipes, locks, hard links and renamed folders"] = {
      "mkdir -p a/b; mkfifo a/p; echo x > a/p & flock a cat a/p > a/f; ln a/f a/g; mv a z; cat z/g",
      "x\n",
    },
    ["UTF-8, time zones, awk and process tools"] = {
      [[x=é; echo ${#x} $(TZ=UTC date -d @0 +%Y) $(awk 'BEGIN { print 2 }') $(ps -o user= -p $$) $(($(nproc) > 0))]],
      "1 1970 2 user 1\n",
    },
  } do
    it(name, function()
      assert.equal(case[2], session:sh(case[1]))
    end)
  end

  it("untars files of another owner, as either user", function()
    session:sh "mkdir t; echo x > t/f; tar --owner=1234 --group=1234 -cf /tmp/t.tar t"
    assert.equal("x\n", session:sh "cd $(mktemp -d); tar xf /tmp/t.tar && cat t/f")
    assert.equal(
      "x\n",
      session:ok("run", "-u", "root", "-c", "cd $(mktemp -d); tar xf /tmp/t.tar && cat t/f")
    )
  end)

  it("a server, and its client from another caller", function()
    local sandbox <close> = moonbox.load(session.file):session(session.name)
    sandbox:writeFile("page", "hello")
    local server = sandbox:spawn "exec python3 -m http.server 8080"
    server:waitForPort(8080)
    local client = [[exec 3<>/dev/tcp/127.0.0.1/8080; printf 'GET /page HTTP/1.0\r\n\r\n' >&3; tail -1 <&3]]
    assert.equal("hello", session:sh(client))
    server:kill()
  end)

  it("renaming between the home, /tmp and /workspace", function()
    local sandbox <close> = moonbox.load(session.file):session(session.name)
    sandbox:writeFile("/home/user/-moved/f", "kept")
    sandbox:rename("/home/user/-moved", "/tmp/new/$(moved)")
    sandbox:rename("/tmp/new/$(moved)/f", "arrived")
    assert.equal("kept", sandbox:readFile "arrived")
    assert.is_nil(sandbox:stat "/home/user/-moved")
    assert.equal("not_found", harness.failure(sandbox.rename, sandbox, "absent", "/tmp/absent").code)
    checks.contains(harness.failure(sandbox.rename, sandbox, "arrived", "/tmp/new").hint, "mv failed")
    assert.equal("kept", sandbox:readFile "arrived")
  end)

  it("git and gitCheckout", function()
    session:sh [[set -e; git init -qb main /tmp/origin.git; cd /tmp/origin.git
      git config --global user.name A; git config --global user.email a@example.test
      echo one > f; git add f; git commit -qm one; git checkout -qb next; echo two > f; git commit -qam two
      git checkout -q main]]
    local sandbox <close> = moonbox.load(session.file):session(session.name)
    assert.same({ targetDir = "/workspace/origin" }, sandbox:gitCheckout "file:///tmp/origin.git")
    sandbox:gitCheckout("/tmp/origin.git", { branch = "next", targetDir = "a b/$(c)" })
    assert.same({ "one\n", "two\n" }, { sandbox:readFile "origin/f", sandbox:readFile "a b/$(c)/f" })
    local failure =
      harness.failure(sandbox.gitCheckout, sandbox, "/tmp/origin.git", { branch = "absent", targetDir = "x" })
    checks.contains(failure.message, "absent")
    harness.failure(
      sandbox.gitCheckout,
      sandbox,
      "--upload-pack=touch /tmp/ran",
      { targetDir = "/tmp/origin.git" }
    )
    assert.is_nil(sandbox:stat "/tmp/ran")
  end)
end)
