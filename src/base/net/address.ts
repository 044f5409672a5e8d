import ipaddr from "ipaddr.js";
import { digest } from "../core/hash.ts";

/** Tells senders with no key apart. One subscriber has a whole /64 of IPv6 addresses. */
export function senderOf({ headers }: Request): string {
  const given = headers.get("cf-connecting-ip") ?? "";
  return digest(ipaddr.isValid(given) ? String(ipaddr.process(given).toByteArray().slice(0, 8)) : "", 16);
}
