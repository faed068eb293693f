// usage: just_bash.mjs PACKAGES_FOLDER
// For each line {script, times} of its input, prints the script's output and its median time.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { createInterface } from "node:readline";

const { Bash } = createRequire(`${process.argv[2]}/`)("just-bash");
const bash = new Bash({ cwd: "/workspace", files: { "/workspace/log": readFileSync("log") } });

for await (const line of createInterface({ input: process.stdin })) {
  const { script, times } = JSON.parse(line);
  const took = [];
  let result;
  for (let round = 0; round < times; round++) {
    const began = performance.now();
    result = await bash.exec(script);
    took.push(performance.now() - began);
  }
  took.sort((a, b) => a - b);
  console.log(JSON.stringify({ stdout: result.stdout + result.stderr, ms: took[times >> 1] }));
}
