import assert from "node:assert/strict";
import { defineEval } from "eve/evals";

export default defineEval({
  async test(t) {
    const turn = await t.send("Go.");
    t.succeeded();
    assert.match(turn.reply, /This file is in every new sandbox/);
    assert.match(turn.reply, /two\\+neve moonbox-guest/);
  },
});
