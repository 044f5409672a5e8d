// Checked by `tsc`, and never run. A line that stops being an error fails the check.
import { tool } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import { tool as loopTool, modelLoop } from "flotilla/model";
import { defineToolServer, tool as hostedTool } from "flotilla/tools";
import { expectTypeOf } from "vitest";
import * as z from "zod/mini";

const [description, instructions] = ["Does.", "Help."];
const input = z.object({ amount: z.number() });
const refund = tool({
  description,
  input,
  run: ({ amount }, { idempotencyKey }) => `${amount} ${idempotencyKey}`,
});
const note = loopTool({ description, input: z.object({ text: z.string() }), run: (_, { task }) => task.id });
const who = hostedTool({ description, run: (_, call) => call.sibling });

defineToolServer({ name: "till", description, tools: { refund, who } });
// @ts-expect-error: a tool server has no task.
defineToolServer({ name: "till", description, tools: { note } });
// @ts-expect-error: a loop has no MCP request.
modelLoop({ instructions, tools: { who } });
// @ts-expect-error: the result does not fit `output`.
tool({ description, output: input, run: () => ({ amount: "1" }) });

const loop = { instructions, tools: { refund, note }, mcp: [mcpServer("shop")] };

modelLoop({
  ...loop,
  approval: {
    refund: ({ amount }) => amount > 100,
    "shop/refund_order": ({ orderId }) => orderId.startsWith("2024"),
    "shop/*": ({ orderId }) => orderId === "1",
    "orders/orders": ({ background }) => background === true,
    ask_user: false,
  },
  beforeTool({ name, input }) {
    if (name === "refund") expectTypeOf(input.amount).toEqualTypeOf<number>();
    if (name === "shop/order_status") expectTypeOf(input.orderId).toEqualTypeOf<string>();
    return input.amount === 0 ? { deny: "That is nothing." } : undefined;
  },
  afterTool: (call) => (call.name === "note" ? call.input.text.trim() : call.result),
});

// @ts-expect-error: the tool has no such argument.
modelLoop({ ...loop, approval: { refund: ({ amuont }) => Number(amuont) > 100 } });
// @ts-expect-error: the server's tool has no such argument.
modelLoop({ ...loop, approval: { "shop/refund_order": ({ order }) => order === "1" } });
// @ts-expect-error: there is no such tool.
modelLoop({ ...loop, approval: { refnud: true } });
// @ts-expect-error: the server has no such tool.
modelLoop({ ...loop, approval: { "shop/refund": true } });
// @ts-expect-error: no tool has such an argument.
modelLoop({ ...loop, beforeTool: ({ input }) => (input.amuont ? { deny: "No." } : undefined) });

modelLoop({
  ...loop,
  mcp: [mcpServer("shop"), mcpServer({ name: "outside", url: "https://example.com" })],
  approval: {
    "orders/*": ({ message }) => message === "Cancel",
    "outside/pay": ({ sum }) => Number(sum) > 1,
    "shop/refund_order": ({ orderId }) => orderId.length > 1,
  },
  beforeTool: ({ input }) => (input.sum === 0 ? { deny: "No." } : undefined),
});

const state = z.object({ state: z.enum(["open", "paid"]) });
tool({ description, input, output: state, run: async ({ amount }) => ({ state: amount ? "open" : "paid" }) });
tool({ description, output: state, run: () => ({ state: "open" }) });
