import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "e2b";
import { eventually, inSandbox, output } from "./support.mjs";

const isPaused = async (sandbox) => (await sandbox.getInfo()).state === "paused";

inSandbox("pauses a process where it is, and lets it go on", async (sandbox) => {
  const clock = "while :; do date +%s%3N >>ticks; sleep .01; done";
  const handle = await sandbox.commands.run(clock, { background: true });
  await eventually(() => sandbox.files.exists("ticks"));
  assert.equal(await sandbox.pause(), true);
  const from = Date.now();
  await assert.rejects(handle.wait(), /paused/);
  await sandbox.getMetrics();
  await assert.rejects(sandbox.commands.run("true"));
  await sleep(200);
  const to = Date.now();
  await sandbox.connect();
  const ticks = async () => (await sandbox.files.read("ticks")).trim().split("\n").map(Number);
  await eventually(async () => (await ticks()).at(-1) > to);
  assert.deepEqual((await ticks()).filter((time) => time > from && time < to), []);
  assert.equal((await sandbox.commands.list())[0].pid, handle.pid);
  await sandbox.pause();
  await sandbox.connect({ onResume: "reboot" });
  assert.deepEqual(await sandbox.commands.list(), []);
  await sandbox.pause();
});

inSandbox(
  "pauses at its timeout, and resumes when it is used",
  async (sandbox) => {
    await sandbox.files.write("kept", "yes");
    await eventually(() => isPaused(sandbox));
    assert.equal(await output(sandbox, "cat kept"), "yes");
  },
  { timeoutMs: 1000, lifecycle: { onTimeout: "pause", autoResume: true } },
);

test("makes sandboxes from a snapshot, which outlives its source", async () => {
  const source = await Sandbox.create("seeded", { envs: { WORD: "kept" } });
  await output(source, "echo before >note; echo changed >/workspace/seed");
  const snapshot = await source.createSnapshot({ name: "first" });
  await source.files.write("note", "after");
  await source.kill();
  assert.deepEqual(await Sandbox.listSnapshots({ sandboxId: source.sandboxId }).nextItems(), [snapshot]);
  const copies = [await Sandbox.create(snapshot.snapshotId), await Sandbox.create("first")];
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), true);
  assert.equal(await Sandbox.deleteSnapshot(snapshot.snapshotId), false);
  await assert.rejects(Sandbox.create(snapshot.snapshotId), /not found/);
  for (const copy of copies) {
    assert.equal(await output(copy, "cat note /workspace/seed; echo $WORD"), "before\nchanged\nkept\n");
    await copy.kill();
  }
});

inSandbox(
  "forks into sandboxes that go their own ways",
  async (sandbox) => {
    await sandbox.files.write("note", "shared", { metadata: { colour: "red" } });
    const handle = await sandbox.commands.run("cat", { background: true, stdin: true });
    const forks = await sandbox.fork({ count: 2 });
    await forks[0].files.write("note", "own");
    const notes = await Promise.all([sandbox, ...forks].map((each) => each.files.read("note")));
    assert.deepEqual(notes, ["shared", "own", "shared"]);
    assert.deepEqual((await forks[1].files.getInfo("note")).metadata, { colour: "red" });
    assert.deepEqual((await forks[1].getInfo()).metadata, { k: "v" });
    await sandbox.commands.sendStdin(handle.pid, "still here");
    await sandbox.commands.closeStdin(handle.pid);
    assert.equal((await handle.wait()).stdout, "still here");
    assert.deepEqual(await Sandbox.listSnapshots().nextItems(), []);
    await Promise.all(forks.map((fork) => fork.kill()));
  },
  { metadata: { k: "v" } },
);
