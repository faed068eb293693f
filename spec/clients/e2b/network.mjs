// The template "online" allows a.test and b.test, which lead to a server on this host's loopback.
import assert from "node:assert/strict";
import { ALL_TRAFFIC, Sandbox } from "e2b";
import { inSandbox, output } from "./support.mjs";

async function statuses(sandbox) {
  const url = `$host.test:${process.env.UPSTREAM_PORT}/health`;
  return output(sandbox, `for host in a b; do curl -s -o /dev/null -w '%{http_code} ' ${url}; done; true`);
}

inSandbox(
  "narrows the template's policy at creation and later",
  async (sandbox) => {
    assert.equal(await statuses(sandbox), "200 000 ");
    assert.deepEqual((await sandbox.getInfo()).network.allowOut, ["a.test"]);
    await sandbox.updateNetwork({ allowOut: ["b.test"], denyOut: [ALL_TRAFFIC] });
    assert.equal(await statuses(sandbox), "000 200 ");
    await sandbox.updateNetwork({ allowInternetAccess: false });
    assert.equal(await statuses(sandbox), "000 000 ");
    await sandbox.updateNetwork({});
    assert.equal(await statuses(sandbox), "200 200 ");
  },
  { template: "online", network: { allowOut: ["a.test"], denyOut: [ALL_TRAFFIC] } },
);

inSandbox(
  "refuses hosts beyond the template's policy",
  async (sandbox) => {
    const network = { allowOut: ["c.test"], denyOut: [ALL_TRAFFIC] };
    await assert.rejects(Sandbox.create("online", { network }), /c.test is beyond/);
    await assert.rejects(sandbox.updateNetwork(network), /c.test is beyond/);
    assert.equal(await statuses(sandbox), "200 200 ");
  },
  { template: "online", allowInternetAccess: true },
);

// The server answers 502 to a health check for a sandbox that it does not have.
const headers = { "E2b-Sandbox-Id": "none" };

inSandbox(
  "sets a header on the requests to one host",
  async (sandbox) => assert.equal(await statuses(sandbox), "502 200 "),
  { template: "online", network: { rules: { "a.test": [{ transform: { headers } }] } } },
);
