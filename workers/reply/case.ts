import * as z from "zod/mini";
import { Order } from "../shop/order.ts";

export const Wish = z.enum(["refund", "withdraw", "person", "status", "nothing", "other", "unclear"]);
const Refund = z.enum(["waiting", "issued", "denied", "withdrawn", "decided"]);

/** All that the desk knows about a message by the time it answers. */
export const Case = z.object({
  ticket: z.string(),
  complaint: z.string(),
  /** `refund` is absent if none has been asked for. */
  orders: z.array(z.extend(Order, { refund: z.optional(Refund) })),
  unknown: z.array(z.string()),
  language: z.optional(z.string()),
  wish: z.optional(Wish),
  /** The orders that the customer has already been told about. */
  known: z.optional(z.array(z.string())),
  handedOver: z.optional(z.boolean()),
  /** What the reply ends by asking: which order is meant, or whether to do this for the `offered` orders. */
  question: z.optional(z.enum(["which", "refund", "withdraw", "person"])),
  offered: z.optional(z.array(z.string())),
});

export type Case = z.infer<typeof Case>;
export type Wish = z.infer<typeof Wish>;
export type CaseOrder = Case["orders"][number];
