import assert from "node:assert/strict";
import { CommandExitError, InvalidArgumentError, NotFoundError, TimeoutError } from "e2b";
import { eventually, everyByte, inSandbox, output } from "./support.mjs";

inSandbox("runs a command as the user, at home", async (sandbox) => {
  const result = await sandbox.commands.run("whoami; pwd; printf 'a\\n\\n\\r\\nb€'; echo oops >&2");
  assert.equal(result.stdout, "user\n/home/user\na\n\n\r\nb€");
  assert.equal(result.stderr, "oops\n");
  assert.equal(await output(sandbox, "whoami; pwd", { user: "root" }), "root\n/root\n");
  assert.equal(await output(sandbox, "pwd", { cwd: "/workspace" }), "/workspace\n");
});

inSandbox("tells failures apart", async (sandbox) => {
  const exit = await sandbox.commands.run("echo no; exit 3").catch((error) => error);
  assert.ok(exit instanceof CommandExitError);
  assert.deepEqual([exit.exitCode, exit.stdout], [3, "no\n"]);
  await assert.rejects(sandbox.commands.run("kill -9 $$"), { exitCode: -1 });
  await assert.rejects(sandbox.commands.run("true", { cwd: "/missing" }), InvalidArgumentError);
  await assert.rejects(sandbox.commands.run("true", { user: "nobody-here" }), /no user nobody-here/);
});

inSandbox("kills a command at its timeout", async (sandbox) => {
  await assert.rejects(sandbox.commands.run("sleep 100", { timeoutMs: 300 }), TimeoutError);
  await eventually(async () => (await sandbox.commands.list()).length === 0);
});

inSandbox(
  "layers a command's variables over the sandbox's",
  async (sandbox) => {
    assert.equal(await output(sandbox, "echo $A $B", { envs: { B: "own" } }), "1 own\n");
    assert.equal(await output(sandbox, "echo $A $B"), "1 2\n");
  },
  { envs: { A: "1", B: "2" } },
);

inSandbox("carries 20 MB of output whole", async (sandbox) => {
  const text = await output(sandbox, "yes 0123456789€ | head -c 21000000");
  assert.ok(text === "0123456789€\n".repeat(1500000));
});

inSandbox("lists, reconnects to and kills a background command", async (sandbox) => {
  const command = "read line; echo got $line; sleep 100";
  const handle = await sandbox.commands.run(command, { background: true, stdin: true, envs: { K: "v" } });
  await handle.disconnect();
  const [listed] = await sandbox.commands.list();
  assert.deepEqual([listed.pid, listed.args, listed.envs], [handle.pid, ["-l", "-c", command], { K: "v" }]);
  const again = await sandbox.commands.connect(handle.pid);
  await sandbox.commands.sendStdin(handle.pid, "it\n");
  await eventually(() => again.stdout === "got it\n");
  assert.equal(await sandbox.commands.kill(handle.pid), true);
  await assert.rejects(again.wait(), CommandExitError);
  assert.equal(await sandbox.commands.kill(handle.pid), false);
  await assert.rejects(sandbox.commands.connect(999999), NotFoundError);
});

inSandbox("takes every byte on stdin, sent or streamed, and closes it", async (sandbox) => {
  const handle = await sandbox.commands.run("cat >bytes", { background: true, stdin: true });
  await sandbox.commands.sendStdin(handle.pid, everyByte);
  const input = sandbox.commands.streamInput(handle.pid);
  await input.send(everyByte);
  await input.send("x".repeat(3000000));
  await input.close();
  await sandbox.commands.closeStdin(handle.pid);
  await handle.wait();
  const bytes = Buffer.from(await sandbox.files.read("bytes", { format: "bytes" }));
  assert.ok(bytes.equals(Buffer.concat([everyByte, everyByte, Buffer.alloc(3000000, "x")])));

  const closed = await sandbox.commands.run("sleep 100", { background: true });
  await assert.rejects(sandbox.commands.sendStdin(closed.pid, "x"), /stdin is closed/);
  await closed.disconnect();
});

inSandbox("tells a stream of input that its process is gone", async (sandbox) => {
  await assert.rejects(sandbox.commands.streamInput(999999).close(), NotFoundError);
  const handle = await sandbox.commands.run("read line", { background: true, stdin: true });
  const input = sandbox.commands.streamInput(handle.pid);
  await input.send("enough\n");
  await handle.wait();
  await eventually(() => input.send("more\n").then(() => false, () => true));
});

inSandbox("runs a terminal that can be resized, interrupted and reconnected", async (sandbox) => {
  let screen = "";
  const onData = (bytes) => void (screen += Buffer.from(bytes));
  const first = await sandbox.pty.create({ cols: 80, rows: 24, onData });
  const type = (text) => sandbox.pty.sendInput(first.pid, Buffer.from(text));
  await type("stty size\n");
  await eventually(() => screen.includes("24 80"));
  await first.disconnect();
  const second = await sandbox.pty.connect(first.pid, { onData });
  await sandbox.pty.resize(first.pid, { cols: 100, rows: 30 });
  await type("sh -c 'stty size; exec sleep 100'\n");
  await eventually(() => screen.includes("30 100"));
  await type("\x03");
  await eventually(() => screen.includes("^C"));
  await type("echo last$((1 + 1)); exit 0\n");
  assert.equal((await second.wait()).exitCode, 0);
  assert.match(screen, /last2/);
});

inSandbox("runs the SDK's git helpers", async (sandbox) => {
  await sandbox.git.init("repository");
  await sandbox.files.write("repository/a.txt", "a");
  assert.equal((await sandbox.git.status("repository")).untrackedCount, 1);
});

inSandbox("ends a command's stream when its sandbox is killed", async (sandbox) => {
  const handle = await sandbox.commands.run("sleep 100", { background: true });
  await sandbox.kill();
  await assert.rejects(handle.wait(), /was not found/);
  await assert.rejects(sandbox.commands.run("true"), /not found|not running/);
});
