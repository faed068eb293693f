import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "e2b";

// Without these the SDK would call E2B's own service.
for (const name of ["E2B_API_URL", "E2B_SANDBOX_URL"]) {
  assert.match(process.env[name] ?? "", /^http:\/\/127\.0\.0\.1:\d+$/);
}

export function inSandbox(name, body, options) {
  test(name, async () => {
    const sandbox = await Sandbox.create(options);
    try {
      await body(sandbox);
    } finally {
      await sandbox.kill();
    }
  });
}

export async function eventually(probe) {
  for (let tries = 0; !(await probe()); tries++) {
    assert.ok(tries < 1500, `gave up waiting for ${probe}`);
    await sleep(20);
  }
}

export const output = async (sandbox, command, options) =>
  (await sandbox.commands.run(command, options)).stdout;

export const everyByte = Uint8Array.from({ length: 256 }, (_, index) => index);
