// Daytona's SDK on the stand-in, and on the sandbox that moonbox has made there.
import assert from "node:assert/strict";
import test from "node:test";
import { Daytona } from "@daytona/sdk";

const daytona = new Daytona();

test("creates, runs, stops, starts and deletes", async () => {
  const sandbox = await daytona.create({ name: "by-sdk", envVars: { WORD: "out" } });
  const { result, exitCode } = await sandbox.process.executeCommand("echo $WORD; echo err >&2; exit 3");
  assert.deepEqual([result, exitCode], ["out\nerr\n", 3]);
  await sandbox.stop();
  await assert.rejects(sandbox.process.executeCommand("true"), /Sandbox started/);
  await sandbox.start();
  assert.ok((await sandbox.getPreviewLink(3000)).token);
  await assert.rejects(daytona.create({ name: "by-sdk" }), { name: "DaytonaConflictError" });
  await sandbox.delete();
  await assert.rejects(daytona.get("by-sdk"), { name: "DaytonaNotFoundError" });
});

test("finds moonbox's sandbox through pages, with its policy and its files", async () => {
  const names = (await Array.fromAsync(daytona.list())).map((each) => each.name);
  assert.ok(names.length > 2 && names.includes(process.env.SANDBOX_ID));
  const sandbox = await daytona.get(process.env.SANDBOX_ID);
  assert.equal(sandbox.domainAllowList, "a.test");
  await sandbox.updateNetworkSettings({ domainAllowList: "b.test" });
  assert.equal((await sandbox.process.executeCommand("cat /workspace/from-moonbox")).result, "hello");
  await sandbox.fs.uploadFile(Buffer.from("hello back"), "/workspace/from-sdk");
});
