import * as z from "zod/mini";
import { Order } from "../shop/order.ts";

/** What the desk did about a ticket. */
export const Outcome = z.object({
  ticket: z.string(),
  orders: z.array(
    z.extend(Order, {
      /** Absent if the customer did not speak of a refund. */
      refund: z.optional(z.enum(["issued", "denied", "ineligible", "unwanted"])),
    }),
  ),
  unknown: z.array(z.string()),
});

/** All that the desk knows about a ticket by the time it answers. */
export const Case = z.extend(Outcome, { complaint: z.string() });

export type Case = z.infer<typeof Case>;
