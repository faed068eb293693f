import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { FileNotFoundError, InvalidArgumentError } from "e2b";
import { eventually, everyByte, inSandbox, output } from "./support.mjs";

const bytesOf = async (sandbox, path) => Buffer.from(await sandbox.files.read(path, { format: "bytes" }));

inSandbox("writes and reads files in every encoding", async (sandbox) => {
  const samples = [Buffer.alloc(0), Buffer.from(everyByte), Buffer.from("\r\n--\r\n\r"), randomBytes(5000000)];
  for (const options of [{}, { useOctetStream: true }, { gzip: true }]) {
    for (const bytes of samples) {
      const written = await sandbox.files.write("a/b c.bin", new Blob([bytes]), options);
      assert.deepEqual([written.name, written.path], ["b c.bin", "/home/user/a/b c.bin"]);
      assert.ok((await bytesOf(sandbox, "~/a/b c.bin")).equals(bytes));
    }
  }
  await sandbox.files.write("streamed", new Blob(["one"]).stream());
  const stream = await sandbox.files.read("streamed", { format: "stream", gzip: true });
  assert.equal(await new Response(stream).text(), "one");
  assert.match(await sandbox.files.read("/proc/version"), /^Linux/);
});

inSandbox("writes many files at once, whatever their names", async (sandbox) => {
  const names = ["empty", "empty too", 'q"uote', "dir/é€.txt", "/tmp/a;b=c", "100%"];
  const files = names.map((path) => ({ path, data: path.startsWith("empty") ? "" : path }));
  assert.equal((await sandbox.files.write(files)).length, names.length);
  for (const { path, data } of files) {
    assert.equal(await sandbox.files.read(path), data);
  }
});

inSandbox("says why a file cannot be read or written", async (sandbox) => {
  await assert.rejects(sandbox.files.read("missing"), FileNotFoundError);
  await assert.rejects(sandbox.files.read("/tmp"), InvalidArgumentError);
  await assert.rejects(sandbox.files.write("/tmp", "x".repeat(5000000)), /Is a directory/);
  await assert.rejects(sandbox.files.write("/usr/x", "x"), /Read-only|Permission denied/);
});

inSandbox("describes, lists, moves and removes", async (sandbox) => {
  assert.equal(await sandbox.files.makeDir("d/e"), true);
  assert.equal(await sandbox.files.makeDir("d/e"), false);
  await sandbox.files.write("d/e/f", "12345", { metadata: { Colour: "red = blue" } });
  await output(sandbox, "ln -s e/f d/link");
  const { modifiedTime, ...info } = await sandbox.files.getInfo("d/e/f");
  assert.ok(Math.abs(modifiedTime - Date.now()) < 60000);
  assert.deepEqual(info, {
    name: "f",
    type: "file",
    path: "/home/user/d/e/f",
    size: 5,
    mode: 0o644,
    permissions: "-rw-r--r--",
    owner: "user",
    group: "user",
    symlinkTarget: undefined,
    metadata: { colour: "red = blue" },
  });
  const shown = (entry) => [entry.name, entry.type, entry.symlinkTarget ?? entry.metadata?.colour];
  assert.deepEqual((await sandbox.files.list("d", { depth: 2 })).map(shown), [
    ["e", "dir", undefined],
    ["f", "file", "red = blue"],
    ["link", "symlink", "/home/user/d/e/f"],
  ]);
  assert.equal((await sandbox.files.list("d")).length, 2);
  assert.equal((await sandbox.files.rename("d/e/f", "new/g")).metadata.colour, "red = blue");
  await sandbox.files.write("new/g", "again");
  assert.equal((await sandbox.files.getInfo("new/g")).metadata, undefined);
  await sandbox.files.remove("d");
  await sandbox.files.remove("d");
  assert.deepEqual([await sandbox.files.exists("d"), await sandbox.files.exists("new")], [false, true]);
  await assert.rejects(sandbox.files.rename("d", "e"), FileNotFoundError);
  await assert.rejects(sandbox.files.list("d"), FileNotFoundError);
});

inSandbox("watches a folder", async (sandbox) => {
  await sandbox.files.write("w/old", "1");
  const events = [];
  const watch = await sandbox.files.watchDir("w", (event) => void events.push(`${event.type} ${event.name}`));
  await sandbox.files.write("w/old", "2");
  await sandbox.files.write("w/new", "3");
  await output(sandbox, "cd w; chmod 600 old; mv old moved; mkdir sub; touch sub/unseen; rm new");
  await eventually(() => events.includes("remove new"));
  await watch.stop();
  assert.deepEqual(events, [
    "write old",
    "create new",
    "write new",
    "chmod old",
    "rename old",
    "create moved",
    "create sub",
    "remove new",
  ]);
  await assert.rejects(sandbox.files.watchDir("missing", () => {}), FileNotFoundError);
  await assert.rejects(sandbox.files.watchDir("w/moved", () => {}), InvalidArgumentError);
});

inSandbox("watches a tree as it grows and moves, with entries", async (sandbox) => {
  await sandbox.files.makeDir("w/old");
  const sizes = new Map();
  const note = (event) => void sizes.set(event.name, event.entry?.size);
  const watch = await sandbox.files.watchDir("w", note, { recursive: true, includeEntry: true });
  await output(sandbox, "cd w; echo 1 >old/a; mkdir -p x/y; echo 22 >x/y/b");
  await eventually(() => sizes.get("old/a") === 2 && sizes.get("x/y/b") === 3);
  await output(sandbox, "cd w; mv x z");
  await eventually(() => sizes.has("z"));
  await output(sandbox, "echo 333 >w/z/y/c");
  await eventually(() => sizes.get("z/y/c") === 4);
  await watch.stop();
});

inSandbox("serves signed URLs, each for one path and one direction", async (sandbox) => {
  const form = new FormData();
  form.append("file", new Blob(["signed"]), "ignored");
  const upload = await sandbox.uploadUrl("s.txt", { useSignatureExpiration: 100 });
  assert.equal((await fetch(upload, { method: "POST", body: form })).status, 200);
  const download = await sandbox.downloadUrl("s.txt");
  assert.equal(await (await fetch(download)).text(), "signed");
  assert.equal((await fetch(upload)).status, 401);
  assert.equal((await fetch(download, { method: "POST", body: form })).status, 401);
  assert.equal((await fetch(download.replace("s.txt", "t.txt"))).status, 401);
  assert.equal((await fetch(`${download}&username=root`)).status, 401);
  const expired = await fetch(await sandbox.downloadUrl("s.txt", { useSignatureExpiration: -100 }));
  assert.deepEqual(await expired.json(), { code: 401, message: "signature is already expired" });
});
