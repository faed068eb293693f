// An agent whose model follows a script: it calls each tool in turn, then replies with the results.
import { defineAgent } from "eve";
import { mockModel } from "eve/evals";

const script = [
  { name: "read_file", input: { filePath: "NOTES.md" } },
  { name: "write_file", input: { filePath: "src/a.txt", content: "one\n" } },
  { name: "edit_file", input: { path: "src/a.txt", edits: [{ oldText: "one", newText: "two" }] } },
  { name: "bash", input: { command: 'cat src/a.txt; echo "$AI_AGENT $(cat /proc/1/comm)"' } },
];

export default defineAgent({
  model: mockModel(({ toolResults }) =>
    toolResults.length < script.length
      ? { toolCalls: [script[toolResults.length]] }
      : JSON.stringify(toolResults.map((result) => result.output)),
  ),
});
