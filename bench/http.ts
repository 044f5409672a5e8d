// The load client shares the machine with workerd, so it uses plain `node:http`, which costs far less than `fetch`.
import { Agent, request } from "node:http";

// Idle connections are dropped before workerd drops them, so that no request is sent down a closing one.
const agent = new Agent({ keepAlive: true, timeout: 4000 });

export interface Reply {
  text: string;
  /** Each piece of the body, and how long after the request it came. */
  pieces: { bytes: Buffer; afterMs: number }[];
  /** Until the last byte, without the time that checking the answer takes. */
  tookMs: number;
}

/** A POST of `body` as JSON, or without one a GET. Any status but 200 throws. */
export function http(url: string, headers: Record<string, string>, body?: unknown): Promise<Reply> {
  const payload = body === undefined ? undefined : JSON.stringify(body);
  const method = payload ? "POST" : "GET";
  const start = performance.now();
  return new Promise((resolve, reject) => {
    const options = { agent, method, headers: { "content-type": "application/json", ...headers } };
    request(url, options, (response) => {
      const pieces: Reply["pieces"] = [];
      response.on("data", (bytes) => pieces.push({ bytes, afterMs: performance.now() - start }));
      response.on("error", reject).on("end", () => {
        const tookMs = performance.now() - start;
        const text = Buffer.concat(pieces.map(({ bytes }) => bytes)).toString();
        if (response.statusCode === 200) resolve({ text, pieces, tookMs });
        else reject(new Error(`${method} ${url} answered ${response.statusCode}: ${text.slice(0, 300)}`));
      });
    })
      .on("error", reject)
      .end(payload);
  });
}

export function sseData(text: string): string[] {
  return text.split("\n").flatMap((line) => (line.startsWith("data:") ? line.slice(5) : []));
}

/** The result of a JSON-RPC response. */
export function resultOf<Result>(json: string): Result {
  const { result, error } = JSON.parse(json);
  if (error) throw new Error(`JSON-RPC error ${error.code}: ${error.message}`);
  return result;
}
