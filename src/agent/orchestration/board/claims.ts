import { FlotillaError } from "../../../base/core/errors.ts";
import { MINUTE } from "../../../base/core/time.ts";
import type { ParentRef } from "../../../base/protocol/metadata.ts";
import { type Claim, ClaimStore, resourcesOf } from "./claim-store.ts";
import { findDeadlock } from "./deadlock.ts";
import type { BoardOperations, ClaimRequest } from "./operations.ts";
import { bestFree } from "./resources.ts";

const UNHEALTHY_MS = MINUTE;

/** Who holds and who waits for each lock and agent. One instance serves one operation. */
export class Claims {
  /** The waiting steps whose claims this operation granted or broke, by claim. */
  readonly toWake = new Map<string, ParentRef>();
  readonly #store: ClaimStore;

  constructor(sql: SqlStorage) {
    this.#store = new ClaimStore(sql);
  }

  claim(request: ClaimRequest): BoardOperations["Claim"][1] {
    const { id, kind } = request;
    const before = this.#store.get(id);
    // Lost before its step ever heard of the grant, so it simply joins the line again.
    if (before?.state === "lost") this.#store.remove(before);
    const isNew = !before || before.state === "lost";
    if (isNew) {
      const healthy = request.wants.filter(({ name }) => this.#store.isHealthy(`${kind}:${name}`));
      this.#store.enqueue(healthy.length > 0 ? { ...request, wants: healthy } : request);
    }
    if (before?.state === "held") this.#store.renew(before);
    else for (const resource of resourcesOf(request)) this.#serve(resource);
    if (isNew) this.#breakDeadlocks(id);
    this.toWake.delete(id);

    const { circle, resource, token } = this.#store.get(id) ?? {};
    if (circle) {
      throw new FlotillaError(
        "deadlock",
        `These wait for each other in a circle, and the first gives way: ${circle}.`,
        "Take locks in one order everywhere, and do not wait for work that needs a lock you hold.",
        { retryable: false },
      );
    }
    if (resource && token) return { grant: { name: resource.slice(kind.length + 1), token } };
    const expiries = resourcesOf(request).flatMap((wanted) => this.#store.firstExpiry(wanted));
    return expiries.length > 0 ? { expiresInMs: Math.min(...expiries) - Date.now() } : {};
  }

  renew(id: string): { lost: boolean } {
    const claim = this.#store.get(id);
    if (claim?.state === "held") this.#store.renew(claim);
    return { lost: claim?.state !== "held" };
  }

  release(id: string, fault = false): { lost: boolean } {
    const claim = this.#store.get(id);
    if (fault && claim?.resource) this.#store.markFault(claim.resource, Date.now() + UNHEALTHY_MS);
    // Its row stays until the task ends, so that a repeated release gets the same answer.
    if (claim?.state === "lost") return { lost: true };
    this.#remove([id]);
    return { lost: false };
  }

  forget(taskId: string): void {
    this.#remove(this.#store.ofTask(taskId));
  }

  #remove(ids: string[]): void {
    const claims = ids.flatMap((id) => this.#store.get(id) ?? []);
    for (const claim of claims) this.#store.remove(claim);
    for (const resource of new Set(claims.flatMap(resourcesOf))) this.#serve(resource);
  }

  /** Grants what it can, in priority order. A holder past its time loses its place only to a waiter. */
  #serve(first: string): void {
    const resources = new Set([first]);
    for (const resource of resources) {
      for (let claim = this.#store.firstInLine(resource); claim; claim = this.#store.firstInLine(resource)) {
        for (const id of this.#store.holders(resource, Date.now())) this.#store.lose(id);
        const { kind, wants } = claim;
        const best = bestFree(wants, ({ name }) => this.#store.holders(`${kind}:${name}`).length);
        if (!best) break;
        this.#store.grant(claim, `${kind}:${best.name}`);
        this.toWake.set(claim.id, claim.from);
        // It has left other lines too, and whoever stood behind it there may fit.
        for (const other of resourcesOf(claim)) resources.add(other);
      }
    }
  }

  #holdersOf(id: string): string[] {
    const claim = this.#store.get(id);
    if (claim?.kind === "task") return claim.wants.map(({ name }) => name);
    return claim ? resourcesOf(claim).flatMap((resource) => this.#store.holders(resource)) : [];
  }

  /** Only a new wait can close a circle. The lowest priority gives way, and among equals the latest. */
  #breakDeadlocks(id: string): void {
    const graph = {
      holdersOf: (waiter: string) => this.#holdersOf(waiter),
      waitersUnder: (holder: string) => this.#store.waitersUnder(holder),
    };
    while (this.#store.get(id)?.state === "waiting") {
      const circle = findDeadlock(graph, id).flatMap((waiter): Claim | [] => this.#store.get(waiter) ?? []);
      const [victim] = circle.toSorted((a, b) => a.priority - b.priority || b.seq - a.seq);
      if (!victim) return;
      const labels = [victim, ...circle.filter((claim) => claim !== victim)].map(({ label }) => label);
      this.#store.break(victim, labels.slice(0, 10).join("; "));
      this.toWake.set(victim.id, victim.from);
    }
  }
}
