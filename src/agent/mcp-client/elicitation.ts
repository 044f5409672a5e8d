// A server's question, put to the person as `input-required` (or, for a link, `auth-required`).
import { type Schema, Validator } from "@cfworker/json-schema";
import type {
  ElicitRequestFormParams,
  ElicitRequestParams,
  ElicitResult,
} from "@modelcontextprotocol/client";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { refuseUnsafeIntegers } from "../../base/core/exact-numbers.ts";
import { Content } from "../../base/protocol/content.ts";
import type { Link } from "./link.ts";

type Form = ElicitRequestFormParams["requestedSchema"];
type Values = NonNullable<ElicitResult["content"]>;

const MAX_TRIES = 5;
const YES = /^(yes|y|true|ok|accept|done)[.!]?$/i;
const NO = /^(no|n|false)[.!]?$/i;

/** The agent's own answer, if it has one that fits. */
export function answerInCode({ server }: Link, params: ElicitRequestParams): ElicitResult | undefined {
  if (params.mode === "url") return undefined;
  const data = server.onQuestion?.({ text: params.message, schema: params.requestedSchema });
  const result = data && interpret(new Content([{ data }]), params.requestedSchema);
  return typeof result === "string" ? undefined : result;
}

/** Pauses the task until the answer fits. `name` is the question's own within the step. */
export function elicit(link: Link, name: string, params: ElicitRequestParams, note = ""): ElicitResult {
  const asks = `${link.server.name} asks: ${params.message}`;
  if (params.mode === "url" && !/^https?:\/\//i.test(params.url)) return { action: "decline" };
  const form: Form = params.mode === "url" ? { type: "object", properties: {} } : params.requestedSchema;
  const fields = Object.keys(form.properties);
  const how =
    fields.length > 0 ? `Answer with ${fields.join(", ")}, or "decline".` : 'Answer "yes" or "decline".';
  const question =
    params.mode === "url"
      ? {
          kind: "auth" as const,
          url: params.url,
          text: `${asks}\nOpen ${params.url} and answer "done", or "decline".`,
        }
      : { kind: "input" as const, schema: fields.length > 0 ? form : undefined, text: `${asks}\n${how}` };

  let problem = "";
  for (let tries = 0; tries < MAX_TRIES; tries++) {
    const answer = link.step.ask(`${name} ${tries}`, { ...question, text: problem + question.text + note });
    const result = answer ? interpret(answer.content, form) : { action: "cancel" as const };
    if (typeof result !== "string") return params.mode === "url" ? { action: result.action } : result;
    problem = `That answer does not fit: ${result}\n`;
  }
  throw new FlotillaError("elicitation_failed", problem.trim(), `Send the request again. ${how}`);
}

/** The answer in MCP's terms, or what is wrong with it. */
function interpret(answer: Content, form: Form): ElicitResult | string {
  const text = answer.text.trim();
  const word = /^(decline|cancel)[.!]?$/i.exec(text)?.[1]?.toLowerCase();
  if (word) return { action: word as "decline" | "cancel" };
  const given = answer.data ?? fromText(text, form);
  if (given === undefined && NO.test(text)) return { action: "decline" };
  if (typeof given !== "object" || !given || Array.isArray(given)) {
    return Object.keys(form.properties).length > 0
      ? "send the fields as a data part or as a JSON object."
      : "it is neither yes nor no.";
  }
  try {
    refuseUnsafeIntegers(given, "it");
  } catch (error) {
    return messageOf(error);
  }
  const content: Values = {};
  for (const [field, schema] of Object.entries(form.properties)) {
    const value = (given as Values)[field] ?? schema.default;
    if (value !== undefined) content[field] = value;
  }
  return mismatch(form, content) ?? { action: "accept", content };
}

/** Plain text can fill a form that needs one field, or none. */
function fromText(text: string, form: Form): unknown {
  if (text.startsWith("{")) {
    try {
      return JSON.parse(text);
    } catch {
      return undefined;
    }
  }
  const fields = Object.keys(form.properties);
  const [field, ...more] = fields.length === 1 ? fields : (form.required ?? []);
  if (field === undefined) return YES.test(text) ? {} : undefined;
  if (more.length > 0 || !text) return undefined;
  const type = form.properties[field]?.type;
  if (type === "boolean") return { [field]: YES.test(text) || (NO.test(text) ? false : text) };
  if (type === "array") return { [field]: text.split(",").map((item) => item.trim()) };
  return { [field]: type === "string" || !Number.isFinite(Number(text)) ? text : Number(text) };
}

/** Why `value` does not fit a server's schema. A schema that cannot be used objects to nothing. */
export function mismatch(schema: object, value: unknown): string | undefined {
  try {
    const error = new Validator(structuredClone(schema) as Schema, "2020-12").validate(value).errors.at(-1);
    return error && `${error.instanceLocation.slice(2) || "the value"}: ${error.error}`;
  } catch {
    return undefined;
  }
}
