import assert from "node:assert/strict";
import { test } from "node:test";
import { AuthenticationError, Sandbox, SandboxNotFoundError } from "e2b";
import { eventually, inSandbox, output } from "./support.mjs";

const listed = async (query) => (await Sandbox.list({ query }).nextItems()).map((item) => item.sandboxId);

test("creates, connects and kills", async () => {
  await assert.rejects(Sandbox.create({ apiKey: "e2b_bad" }), AuthenticationError);
  await assert.rejects(Sandbox.create("missing"), /template missing was not found/);
  const sandbox = await Sandbox.create();
  await sandbox.files.write("mark", "same");
  assert.equal(await (await Sandbox.connect(sandbox.sandboxId)).files.read("mark"), "same");
  assert.equal(await sandbox.isRunning(), true);
  assert.equal(await Sandbox.kill(sandbox.sandboxId), true);
  assert.equal(await Sandbox.kill(sandbox.sandboxId), false);
  assert.equal(await sandbox.isRunning(), false);
  await assert.rejects(Sandbox.connect(sandbox.sandboxId), SandboxNotFoundError);
});

test("makes a sandbox from another template", async () => {
  const sandbox = await Sandbox.create("seeded");
  assert.equal(await output(sandbox, "cat /workspace/seed"), "planted\n");
  assert.equal((await sandbox.getInfo()).templateId, "seeded");
  await sandbox.kill();
});

test("lists by metadata and time, page by page", async () => {
  const metadata = { "a b": "c/d&e=100%25+" };
  const ids = [];
  for (let count = 0; count < 3; count++) {
    ids.push((await Sandbox.create({ metadata })).sandboxId);
  }
  const pages = Sandbox.list({ query: { metadata }, limit: 2 });
  const found = [await pages.nextItems(), await pages.nextItems()];
  assert.deepEqual([found[0].length, found[1].length, pages.hasNext], [2, 1, false]);
  assert.deepEqual(found.flat().map((item) => item.sandboxId).sort(), ids.toSorted());
  assert.deepEqual(found[0][0].metadata, metadata);
  assert.deepEqual(await listed({ metadata: { "a b": "other" } }), []);
  assert.equal((await listed({ metadata, startedAfter: new Date(Date.now() - 600000) })).length, 3);
  assert.deepEqual(await listed({ metadata, startedAfter: new Date(Date.now() + 600000) }), []);
  await Promise.all(ids.map((id) => Sandbox.kill(id)));
});

inSandbox(
  "keeps to its timeout, which connecting only lengthens",
  async (sandbox) => {
    const left = async () => Math.round(((await sandbox.getInfo()).endAt - Date.now()) / 60000);
    assert.equal(await left(), 10);
    await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 1000 });
    assert.equal(await left(), 10);
    await Sandbox.connect(sandbox.sandboxId, { timeoutMs: 1200000 });
    assert.equal(await left(), 20);
    await sandbox.setTimeout(1000);
    await eventually(async () => !(await sandbox.isRunning()));
  },
  { timeoutMs: 600000 },
);

inSandbox("measures processor time and memory", async (sandbox) => {
  const hog = "python3 -c 'held = b\"x\" * 50000000\nwhile True: pass'";
  const handle = await sandbox.commands.run(hog, { background: true });
  await eventually(async () => {
    const latest = (await sandbox.getMetrics()).at(-1);
    assert.ok(latest.memTotal > latest.memUsed && latest.diskTotal > latest.diskUsed);
    return latest.memUsed > 50000000 && latest.cpuUsedPct > 0;
  });
  await handle.kill();
  assert.deepEqual(await sandbox.getMetrics({ end: new Date(1000) }), []);
});

inSandbox("pauses with its files alone", async (sandbox) => {
  await sandbox.files.write("kept", "yes");
  await (await sandbox.commands.run("sleep 100", { background: true })).disconnect();
  assert.equal(await sandbox.pause({ keepMemory: false }), true);
  assert.equal(await sandbox.pause(), false);
  assert.equal(await sandbox.isRunning(), false);
  assert.ok((await listed({ state: ["paused"] })).includes(sandbox.sandboxId));
  await assert.rejects(sandbox.files.read("kept"));
  await sandbox.connect();
  assert.equal(await sandbox.files.read("kept"), "yes");
  assert.deepEqual(await sandbox.commands.list(), []);
});
