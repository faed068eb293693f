// Serves the real bridge of @cloudflare/sandbox under Node, and prints its port. Cloudflare has no
// client for it. In the place of Durable Objects, it gets the stand-in's containers.
import { createServer } from "node:http";
import { registerHooks } from "node:module";
import { buffer } from "node:stream/consumers";

const { CLOUDFLARE_SANDBOX_WORKER_URL: standIn, CLOUDFLARE_SANDBOX_API_KEY: key } = process.env;

const platform = {
  "cloudflare:workers": `export class DurableObject {}; export class RpcTarget {};
    export const env = { Sandbox: {}, WarmPool: {}, SANDBOX_API_KEY: "set" }, tracing = undefined;`,
  "@cloudflare/containers": `export class Container {}; export class ContainerProxy {};
    export const getContainer = (namespace, id) => namespace.get(id), switchPort = undefined;`,
};
registerHooks({
  resolve: (name, context, next) =>
    name in platform
      ? { url: `data:text/javascript,${encodeURIComponent(platform[name])}`, shortCircuit: true }
      : next(name, context),
});

function container(id) {
  const send = (method, path, body, type = "application/json") =>
    fetch(`${standIn}/v1/sandbox/${id}${path}`, {
      method,
      body,
      headers: { authorization: `Bearer ${key}`, "content-type": type },
    });
  return {
    async configure() {},
    async execWithSessionToken(command, _session, { onOutput, onComplete } = {}) {
      const answer = await send("POST", "/exec", JSON.stringify({ argv: ["bash", "-c", command] }));
      for (const [, name, data] of (await answer.text()).matchAll(/event: (.*)\ndata: (.*)\n/g)) {
        if (name === "error") throw new Error(data);
        if (name === "exit") onComplete?.({ exitCode: JSON.parse(data).exit_code });
        else onOutput?.(name, Buffer.from(data, "base64").toString());
      }
    },
    writeFile: (path, text) => send("PUT", `/file${path}`, Buffer.from(text, "base64"), "application/octet-stream"),
    callTunnels: async (_method, [port]) => (await send("POST", `/tunnel/${port}`)).json(),
    destroy: () => send("DELETE", ""),
  };
}

const same = async (id) => id;
const pool = { configure: same, getContainer: same, lookupContainer: same, reportStopped: same };
const env = { SANDBOX_API_KEY: key, Sandbox: { get: container }, WarmPool: { idFromName: same, get: () => pool } };
const worker = (await import("@cloudflare/sandbox/bridge")).bridge({});

const server = createServer(async (request, response) => {
  const { method, headers, url } = request;
  const body = await buffer(request);
  const answer = await worker.fetch(new Request(`http://localhost${url}`, { method, headers, body: body.length ? body : null }), env);
  response.writeHead(answer.status, Object.fromEntries(answer.headers));
  for await (const chunk of answer.body ?? []) response.write(chunk);
  response.end();
});
server.listen(0, "127.0.0.1", () => console.log(server.address().port));
process.stdin.resume().on("end", () => process.exit());
