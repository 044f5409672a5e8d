import * as z from "zod/mini";
import { Order } from "../shop/order.ts";

export const Wish = z.enum(["refund", "withdraw", "keep", "person", "status", "date", "nothing", "unclear"]);
const Refund = z.enum(["waiting", "issued", "denied", "ineligible", "withdrawn", "decided"]);

/** All that the desk knows about a message by the time it answers. */
export const Case = z.object({
  ticket: z.string(),
  complaint: z.string(),
  /** `refund` is absent if none has been asked for. */
  orders: z.array(z.extend(Order, { refund: z.optional(Refund) })),
  unknown: z.array(z.string()),
  language: z.optional(z.string()),
  wish: z.optional(Wish),
  /** The customer has already been told about these orders. */
  followUp: z.optional(z.boolean()),
  handedOver: z.optional(z.boolean()),
  /** What the reply ends by asking: which order is meant, or whether to do this. */
  question: z.optional(z.enum(["which", "refund", "withdraw", "person"])),
});

export type Case = z.infer<typeof Case>;
export type Wish = z.infer<typeof Wish>;
export type CaseOrder = Case["orders"][number];
