import { defineToolServer, prompt, tool } from "flotilla/tools";
import * as z from "zod/mini";
import { Order } from "./order.ts";
import { fileMessage, findOrder, listTickets, refund } from "./store.ts";

const orderId = z.string().check(z.regex(/^\d{1,20}$/, "An order number is digits only, such as 2024001."));

const server = defineToolServer({
  name: "shop",
  description: "A small shop's orders, shipments, tickets and refunds.",
  tools: {
    order_status: tool({
      description: "Looks up an order. `order` is null if there is none, or it is another customer's.",
      input: z.object({ orderId }),
      output: z.object({ order: z.nullable(Order) }),
      annotations: { readOnlyHint: true },
      run: async ({ orderId }, call) => ({ order: await findOrder(call, orderId) }),
    }),
    shipping_status: tool({
      description: "Gives an order's carrier and tracking number. `shipment` is null if nothing has shipped.",
      input: z.object({ orderId }),
      annotations: { readOnlyHint: true },
      async run({ orderId }, call) {
        const { carrier, tracking, status } = (await findOrder(call, orderId)) ?? {};
        return { shipment: tracking ? { carrier, tracking, delivered: status === "delivered" } : null };
      },
    }),
    open_ticket: tool({
      description: "Files a customer's message for staff. A conversation's messages make one ticket.",
      input: z.object({
        orderIds: z.array(orderId).check(z.maxLength(100)),
        text: z.string().check(z.maxLength(100_000)),
        conversation: z.optional(z.string().check(z.maxLength(1000))),
        needsPerson: z.optional(z.boolean()),
      }),
      annotations: { destructiveHint: false },
      deduplicate: { d1: "DB" },
      run: (message, call) => fileMessage(call, message),
    }),
    list_tickets: tool({
      description: "Lists the 50 latest tickets: a customer's own, or everyone's for staff.",
      annotations: { readOnlyHint: true },
      run: (_, call) => listTickets(call),
    }),
    refund_order: tool({
      description: "Refunds an overdue order in full. `refunded` is false if it is not overdue now.",
      // Outsiders have to go through `support`, which asks for approval first.
      access: "siblings",
      input: z.object({ orderId }),
      output: z.object({ refunded: z.boolean(), order: z.nullable(Order) }),
      annotations: { destructiveHint: true },
      deduplicate: "handler",
      run: ({ orderId }, call) => refund(call, orderId),
    }),
  },
  resources: {
    order: {
      uri: "order://{id}",
      description: "One order.",
      mimeType: "application/json",
      read: ({ id = "" }, call) => findOrder(call, id),
    },
  },
  prompts: {
    explain_order: prompt({
      description: "Has a model explain to a customer where their order stands.",
      input: z.object({ orderId }),
      async get({ orderId }, call) {
        const order = await findOrder(call, orderId);
        const facts = order ? JSON.stringify(order) : `There is no order ${orderId}.`;
        return `Tell the customer where their order stands and what happens next. Use only these facts:\n${facts}`;
      },
    }),
  },
});

export default server.worker;
export const { Fleet } = server;
