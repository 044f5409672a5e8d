import assert from "node:assert/strict";
import type { Stage } from "./stage.ts";

export async function playDesk(stage: Stage): Promise<void> {
  stage.scene("A question about an order");
  const status = await stage.send("support", "Where is my order #2024002?");
  assert.equal(status.state, "completed");
  assert.match(status.text, /tracking number 1Z\w+/);

  stage.scene("A refund, which waits for approval");
  const asked = await stage.send("support", "I paid for order 2024001 two weeks ago. I want a refund!");
  assert.equal(asked.state, "input-required");
  const refunded = await stage.send("support", "approve", asked);
  assert.equal(refunded.state, "completed");
  assert.match(refunded.text, /we have refunded 59\.00 USD/);
}
