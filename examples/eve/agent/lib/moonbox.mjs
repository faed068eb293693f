// An eve sandbox provider that runs the `moonbox` command. It needs no server.
import { spawn } from "node:child_process";
import { createHash, randomUUID } from "node:crypto";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import { buffer, text } from "node:stream/consumers";
import {
  defineSandboxProvider,
  SANDBOX_AGENT_ENV,
  SandboxSessionGoneError,
  SandboxTemplateNotProvisionedError,
} from "eve/sandbox/provider";

async function moonbox(args, { input, signal } = {}) {
  const child = spawn("moonbox", args, { signal });
  child.stdin.on("error", () => {}).end(input); // its status says why it stopped reading
  const [stdout, stderr, [status]] = await Promise.all([buffer(child.stdout), text(child.stderr), once(child, "close")]);
  if (status !== 0) throw new Error(stderr.trim() || `moonbox ${args[0]} failed`);
  return stdout;
}

// Gives null in the place of a failure that says `absence`.
const unless = (absence) => (error) => (absence.test(error.message) ? null : Promise.reject(error));

const inspect = (target) =>
  moonbox(["inspect", ...target]).then(JSON.parse, unless(/has no sandbox|there is no sandbox/));

async function startProcess(target, { command, workingDirectory, env, stdin, signal }) {
  signal?.throwIfAborted();
  const tag = `EVE_PROCESS=${randomUUID()}`; // finds it again in `moonbox ps`
  const variables = Object.entries({ ...SANDBOX_AGENT_ENV, ...env }).map(([name, value]) => `--env=${name}=${value}`);
  const child = spawn(
    "moonbox",
    ["run", ...target, "-w", workingDirectory, ...variables, "--", "env", tag, "bash", "-lc", command],
    { stdio: [stdin ? "pipe" : "ignore", "pipe", "pipe"] },
  );
  await once(child, "spawn");
  const ended = once(child, "exit").finally(() => signal?.removeEventListener("abort", abort));

  // A signal to `moonbox run` could be ignored; `moonbox kill` ends all that the command started.
  async function kill() {
    while (child.exitCode === null && child.signalCode === null) {
      const processes = JSON.parse(await moonbox(["ps", ...target, "--json"]));
      const own = processes.find((process) => process.command.includes(tag));
      if (own) return void (await moonbox(["kill", ...target, own.id]).catch(unless(/no process/)));
    }
  }
  const abort = () => kill().catch(() => child.kill());
  signal?.addEventListener("abort", abort);
  if (signal?.aborted) abort();

  return {
    stdin: stdin ? Writable.toWeb(child.stdin) : undefined,
    stdout: Readable.toWeb(child.stdout),
    stderr: Readable.toWeb(child.stderr),
    kill,
    async wait() {
      const [exitCode] = await ended;
      signal?.throwIfAborted();
      return { exitCode: exitCode ?? 137 };
    },
  };
}

// By id, so that no call can make a sandbox anew.
function connect(flags, { id, workingDirectory }) {
  const target = [...flags, "--id", id];
  const run = (argv, options) => moonbox(["run", ...target, "-e", "LC_ALL=C", "--", ...argv], options);
  return {
    workspaceRoot: workingDirectory,
    spawn: (options) => startProcess(target, options),
    readFile: ({ path, signal }) =>
      run(["cat", path], { signal }).catch(unless(/^cat: .*: (No such file or directory|Not a directory)$/s)),
    async writeFiles({ files, signal }) {
      for (const { path, content } of files) {
        await run(["sh", "-c", 'mkdir -p "${0%/*}/" && cat >"$0"', path], { input: content, signal });
      }
    },
    async removePath({ path, force, recursive, signal }) {
      await run(["rm", `-${recursive ? "r" : "d"}${force ? "f" : ""}`, path], { signal });
    },
    stop: async () => void (await moonbox(["stop", ...target])),
  };
}

async function create(target) {
  await moonbox(["run", ...target, "--", "true"]);
  return inspect(target);
}

// Of callers that race to make the copy, all get the one that wins.
async function fork(flags, from, to) {
  const failure = await moonbox(["fork", ...flags, "-s", from, to]).then(() => null, (error) => error);
  return (await inspect([...flags, "-s", to])) ?? Promise.reject(failure);
}

export const MoonboxSandbox = defineSandboxProvider({
  name: "moonbox",
  // `definition` is a sandbox.lua, from the project's root. It holds the image, limits and network policy.
  environment({ definition = "sandbox.lua" }) {
    const flagsOf = (ctx) => ["-f", ctx.resolveProjectPath(definition)];
    const nameOf = (ctx) => `eve-${createHash("sha256").update(ctx.session.id).digest("hex").slice(0, 32)}`;
    const targetOf = (ctx) => [...flagsOf(ctx), "-s", nameOf(ctx)];
    return {
      // A template is a stopped session. It gets its name only once it is complete.
      async prepare(ctx) {
        if (ctx.isEmpty) return { template: null };
        const flags = flagsOf(ctx);
        const template = `eve-template-${ctx.templateKey({ definition: readFileSync(flags[1], "utf8") }).slice(0, 32)}`;
        if (await inspect([...flags, "-s", template])) return { template };
        const draft = `eve-draft-${randomUUID()}`;
        try {
          await ctx.populate(connect(flags, await create([...flags, "-s", draft])));
          await fork(flags, draft, template);
        } finally {
          await moonbox(["rm", ...flags, "-s", draft]);
        }
        return { template };
      },
      async start(ctx, _options, { template }) {
        const flags = flagsOf(ctx);
        let sandbox = await inspect(targetOf(ctx));
        if (!sandbox && template && !(await inspect([...flags, "-s", template]))) {
          throw new SandboxTemplateNotProvisionedError({ providerName: "moonbox", templateKey: template });
        }
        sandbox ??= await (template ? fork(flags, template, nameOf(ctx)) : create(targetOf(ctx)));
        return { connection: connect(flags, sandbox), state: { id: sandbox.id } };
      },
      async resume(ctx, _artifact, { id }) {
        const sandbox = await inspect([...flagsOf(ctx), "--id", id]);
        if (!sandbox) throw new SandboxSessionGoneError(`The moonbox sandbox ${id} is gone.`);
        return connect(flagsOf(ctx), sandbox);
      },
      async onSessionIdle(ctx, state, { signal }) {
        const target = state ? [...flagsOf(ctx), "--id", state.id] : targetOf(ctx);
        if (await inspect(target)) await moonbox(["stop", ...target], { signal });
      },
      async onSessionEnd(ctx, state, { signal }) {
        await moonbox(["rm", ...(state ? [...flagsOf(ctx), "--id", state.id] : targetOf(ctx))], { signal });
      },
    };
  },
});
