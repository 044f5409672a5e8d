import * as z from "zod/mini";

export const Order = z.object({
  id: z.string(),
  item: z.string(),
  /** Such as `59.00 USD`. */
  total: z.string(),
  /** `overdue` is paid, and still not shipped after the promised week. Only then can it be refunded. */
  status: z.enum(["unpaid", "paid", "overdue", "shipped", "delivered", "canceled", "refunded"]),
  daysSincePaid: z.nullable(z.number()),
  carrier: z.nullable(z.string()),
  tracking: z.nullable(z.string()),
});

export type Order = z.infer<typeof Order>;
