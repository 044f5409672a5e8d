import type { ClaimRequest } from "./operations.ts";

export interface Claim extends ClaimRequest {
  seq: number;
  state: "waiting" | "held" | "lost" | "broken";
  resource: string | null;
  token: number | null;
  /** For a broken claim: the waits that made the deadlock. */
  circle: string | null;
}

type Row = Pick<Claim, "seq" | "state" | "resource" | "token" | "circle"> & { request: string };

export function resourcesOf({ kind, wants }: ClaimRequest): string[] {
  return wants.map(({ name }) => `${kind}:${name}`);
}

/** Claims in SQLite. Every look-up uses an index, so a long line slows nobody in it. */
export class ClaimStore {
  readonly #sql: SqlStorage;

  constructor(sql: SqlStorage) {
    this.#sql = sql;
  }

  #column<T extends SqlStorageValue>(query: string, ...values: SqlStorageValue[]): T[] {
    return [...this.#sql.exec(query, ...values).raw<[T]>()].map(([value]) => value);
  }

  get(id: string): Claim | undefined {
    const [row] = this.#sql.exec<Row>("SELECT * FROM claims WHERE id = ?", id).toArray();
    if (!row) return undefined;
    const { request, seq, state, resource, token, circle } = row;
    return { ...JSON.parse(request), seq, state, resource, token, circle };
  }

  ofTask(taskId: string): string[] {
    return this.#column("SELECT id FROM claims WHERE task = ?", taskId);
  }

  holders(resource: string, expiredBy = Number.MAX_SAFE_INTEGER): string[] {
    const query = "SELECT id FROM claims WHERE state = 'held' AND resource = ? AND expires <= ?";
    return this.#column(query, resource, expiredBy);
  }

  firstExpiry(resource: string): number[] {
    const query = "SELECT expires FROM claims WHERE state = 'held' AND resource = ? ORDER BY expires LIMIT 1";
    return this.#column(query, resource);
  }

  firstInLine(resource: string): Claim | undefined {
    const query = "SELECT claim FROM line WHERE resource = ? ORDER BY priority DESC, seq LIMIT 1";
    const [id] = this.#column<string>(query, resource);
    return id === undefined ? undefined : this.get(id);
  }

  waitersUnder(holder: string): string[] {
    return this.#column("SELECT claim FROM blocks WHERE holder = ?", holder);
  }

  enqueue(request: ClaimRequest): void {
    const { id, from, priority, holding } = request;
    const insert = "INSERT INTO claims (id, task, request, state) VALUES (?, ?, ?, 'waiting') RETURNING seq";
    const [seq] = this.#column(insert, id, from.taskId, JSON.stringify(request));
    for (const resource of resourcesOf(request)) {
      this.#sql.exec("INSERT INTO line VALUES (?, ?, ?, ?)", resource, priority, seq, id);
    }
    for (const holder of holding) this.#sql.exec("INSERT OR IGNORE INTO blocks VALUES (?, ?)", holder, id);
  }

  #leaveLine(claim: Claim): void {
    if (claim.state !== "waiting") return;
    const { id, priority, seq, holding } = claim;
    for (const resource of resourcesOf(claim)) {
      this.#sql.exec(
        "DELETE FROM line WHERE resource = ? AND priority = ? AND seq = ?",
        resource,
        priority,
        seq,
      );
    }
    for (const holder of holding)
      this.#sql.exec("DELETE FROM blocks WHERE holder = ? AND claim = ?", holder, id);
  }

  grant(claim: Claim, resource: string): void {
    this.#leaveLine(claim);
    const [token] = this.#column("UPDATE tokens SET last = last + 1 RETURNING last");
    const update = "UPDATE claims SET state = 'held', resource = ?, token = ?, expires = ? WHERE id = ?";
    this.#sql.exec(update, resource, token, Date.now() + claim.ttlMs, claim.id);
  }

  renew({ id, ttlMs }: Claim): void {
    this.#sql.exec("UPDATE claims SET expires = ? WHERE id = ?", Date.now() + ttlMs, id);
  }

  lose(id: string): void {
    this.#sql.exec("UPDATE claims SET state = 'lost' WHERE id = ?", id);
  }

  break(claim: Claim, circle: string): void {
    this.#leaveLine(claim);
    this.#sql.exec("UPDATE claims SET state = 'broken', circle = ? WHERE id = ?", circle, claim.id);
  }

  remove(claim: Claim): void {
    this.#leaveLine(claim);
    this.#sql.exec("DELETE FROM claims WHERE id = ?", claim.id);
  }

  isHealthy(resource: string): boolean {
    const query = "SELECT 1 FROM faults WHERE resource = ? AND until > ?";
    return this.#column(query, resource, Date.now()).length === 0;
  }

  markFault(resource: string, until: number): void {
    this.#sql.exec("INSERT OR REPLACE INTO faults VALUES (?, ?)", resource, until);
  }
}
