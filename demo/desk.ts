import assert from "node:assert/strict";
import type { Stage } from "./stage.ts";

/** One key plays both the customer and the staff who approve. */
export async function playDesk(stage: Stage): Promise<void> {
  stage.scene("A question about an order");
  const status = await stage.send("support", "Where is my order #2024002?");
  assert.equal(status.state, "completed");
  assert.match(status.text, /tracking number 1Z\w+/);

  stage.scene("A complaint, the offer of a refund, and its approval");
  const offer = await stage.send(
    "support",
    "I paid for order 2024001 two weeks ago, and heard nothing since!",
  );
  assert.deepEqual(offer.question?.options, ["refund", "keep waiting", "a person"]);
  const asked = await stage.send("support", "yes please", offer);
  assert.equal(asked.question?.kind, "approval");
  const refunded = await stage.send("support", "approve", asked);
  assert.equal(refunded.state, "completed");
  assert.match(refunded.text, /we have refunded 59\.00 USD/);
}
