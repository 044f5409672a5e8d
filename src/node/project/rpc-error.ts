/** A Worker's refusal of a request from Node. */
export class RpcError extends Error {
  override readonly name = "RpcError";
  /** The HTTP status. */
  readonly status: number;
  /** JSON-RPC's error code, if the answer had one. */
  readonly code?: number;
  readonly data?: unknown;

  constructor(status: number, body: string) {
    const error = body.startsWith("{") ? JSON.parse(body).error : undefined;
    super(error?.message ?? `HTTP ${status}: ${body}`);
    this.status = status;
    this.code = error?.code;
    this.data = error?.data;
  }
}
