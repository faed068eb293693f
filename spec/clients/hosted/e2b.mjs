// E2B's SDK on the stand-in, and on the sandbox that moonbox has made there.
import assert from "node:assert/strict";
import test from "node:test";
import { Sandbox } from "e2b";

test("creates, runs, pauses, snapshots and kills", async () => {
  const sandbox = await Sandbox.create();
  await sandbox.files.write("text", "héllo");
  await assert.rejects(sandbox.commands.run("cat text; exit 3"), { exitCode: 3, stdout: "héllo" });
  await sandbox.pause();
  await Sandbox.connect(sandbox.sandboxId);
  const { snapshotId } = await sandbox.createSnapshot();
  const copy = await Sandbox.create(snapshotId);
  assert.equal(await copy.files.read("text"), "héllo");
  await Promise.all([copy.kill(), sandbox.kill(), Sandbox.deleteSnapshot(snapshotId)]);
  assert.equal(await Sandbox.kill(sandbox.sandboxId), false);
});

test("finds moonbox's sandbox through pages, with its policy and its files", async () => {
  const all = [];
  for (const pages = Sandbox.list(); pages.hasNext; ) all.push(...(await pages.nextItems()));
  assert.ok(all.length > 2);
  const { sandboxId } = all.find((each) => each.metadata["moonbox-id"] === process.env.SANDBOX_ID);
  assert.deepEqual((await Sandbox.getInfo(sandboxId)).network.allowOut, ["a.test"]);
  const sandbox = await Sandbox.connect(sandboxId);
  assert.equal((await sandbox.commands.run("cat /workspace/from-moonbox")).stdout, "hello");
  await sandbox.files.write("/workspace/from-sdk", "hello back");
});
