import * as z from "zod/mini";
import type { $ZodType, output } from "zod/v4/core";
import { invalidDefinition } from "../../base/core/errors.ts";
import { DAY, HOUR } from "../../base/core/time.ts";
import { NAME } from "../../base/fleet/bindings.ts";
import type { Access } from "../../base/protocol/caller.ts";
import type { Usage } from "../../base/protocol/metadata.ts";
import type { AgentExtension, AgentSkill } from "../../base/protocol/types.ts";
import type { Peer } from "../../kernel/run/peer.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import type { AgentFeature } from "./feature.ts";

type Skill = Omit<AgentSkill, "name" | "tags"> & Partial<AgentSkill>;

/** `docs/agents.md` describes each field. */
export interface AgentDefinition<Input extends $ZodType = $ZodType> {
  name: string;
  description: string;
  run(task: TaskContext<output<Input>>): unknown;
  version?: string;
  input?: Input;
  output?: $ZodType;
  inputModes?: string[];
  outputModes?: string[];
  tags?: string[];
  skills?: Skill[];
  extendedSkills?: Skill[];
  extensions?: AgentExtension[];
  access?: Access;
  delegates?: Record<string, Peer>;
  use?: AgentFeature[];
  budget?: Partial<Usage>;
  dailyBudget?: Partial<Usage>;
  deadlineMs?: number;
  maxDepth?: number;
  limits?: { openTasks?: number; requestsPerSecond?: number; storageBytes?: number };
  strangers?: { dailyShare?: number; messagesPerMinute?: number; questionMs?: number };
  retentionDays?: number;
  shards?: number;
}

const isObject = (value: unknown) => typeof value === "object" && value !== null;
const isFunction = (value: unknown) => typeof value === "function";
const text = (remedy: string) => z.string(remedy).check(z.regex(/\S/, remedy));
const list = <T extends z.ZodMiniType>(item: T) => z.array(item, "must be a list");
const or = <T extends z.ZodMiniType>(schema: T, fallback: z.input<T> & {}) => z.prefault(schema, fallback);
const positive = z.number("must be a number").check(z.gt(0, "must be more than 0"));
const whole = (least: number, most: number) => {
  const remedy = `must be a whole number from ${least} to ${most}`;
  return z.int(remedy).check(z.gte(least, remedy), z.lte(most, remedy));
};

function fields<Shape extends Record<string, z.ZodMiniType>>(shape: Shape) {
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? `has no field ${issue.keys.join(", ")}; its fields are ${Object.keys(shape).join(", ")}`
        : "must be an object",
  });
}

const NAME_REMEDY = 'must be lower-case letters and digits, with single hyphens, such as "order-status"';
const name = z
  .string(NAME_REMEDY)
  .check(z.regex(NAME, NAME_REMEDY), z.maxLength(40, "must be 40 characters at most"));
const word = text("must be text");
const modes = list(z.string().check(z.regex(/^[^/\s]+\/\S+$/, 'must be a media type, such as "image/*"')));
const schema = z.optional(
  z.custom<$ZodType>((value) => isObject(value) && "~standard" in value, "must be a zod schema"),
);
const skill = fields({
  id: word,
  name: z.optional(word),
  description: text("must say what the skill does"),
  tags: z.optional(list(word)),
  examples: z.optional(list(word)),
  inputModes: z.optional(modes),
  outputModes: z.optional(modes),
});
const extension = fields({
  uri: word,
  description: z.optional(word),
  required: z.optional(z.boolean("must be true or false")),
  params: z.optional(z.custom<Record<string, unknown>>(isObject, "must be an object")),
});
const budget = ({ steps, tokens, timeMs }: Usage) =>
  or(fields({ steps: or(positive, steps), tokens: or(positive, tokens), timeMs: or(positive, timeMs) }), {});
const ANY_MODE = ["text/plain", "application/json", "*/*"];

const DEFINITION = fields({
  name,
  description: text("must say in a sentence what the agent does; callers and models choose it by this"),
  run: z.custom<((task: TaskContext) => unknown) & { use?: AgentFeature[] }>(
    isFunction,
    "must be a function, such as (task) => task.text",
  ),
  version: or(word, "1.0.0"),
  input: schema,
  output: schema,
  inputModes: or(modes, ANY_MODE),
  outputModes: or(modes, ANY_MODE),
  tags: or(list(word), []),
  skills: or(list(skill), []),
  extendedSkills: or(list(skill), []),
  extensions: or(list(extension), []),
  access: or(z.enum(["keys", "public", "siblings"], 'must be "keys", "public" or "siblings"'), "keys"),
  delegates: or(
    z.record(
      name,
      z.custom<Peer>((value) => isObject(value) && "connect" in value, "must be made by remoteAgent()"),
      "must map lower-case names to remoteAgent() values; a sibling needs only a binding in wrangler.toml",
    ),
    {},
  ),
  use: or(list(z.custom<AgentFeature>(isObject, "must be a feature, such as defineSkills()")), []),
  budget: budget({ steps: 10_000, tokens: 2_000_000, timeMs: 6 * HOUR }),
  dailyBudget: budget({ steps: 10_000_000, tokens: 50_000_000, timeMs: 10_000 * HOUR }),
  deadlineMs: or(positive, 90 * DAY),
  maxDepth: or(whole(0, 12), 5),
  limits: or(
    fields({
      openTasks: or(positive, 10_000),
      requestsPerSecond: or(positive, 500),
      storageBytes: or(positive, 9_000_000_000),
    }),
    {},
  ),
  strangers: or(
    fields({
      dailyShare: or(positive.check(z.lte(1, "must be 1 at most")), 0.25),
      messagesPerMinute: or(positive, 60),
      questionMs: or(positive, HOUR),
    }),
    {},
  ),
  retentionDays: z.optional(positive),
  shards: or(whole(1, 256), 2),
});

/** A definition, checked and with its defaults. */
export type Agent = z.output<typeof DEFINITION>;

export function checkDefinition(definition: unknown): Agent {
  const { data, error } = z.safeParse(DEFINITION, definition);
  if (data) return { ...data, use: [...new Set([...data.use, ...(data.run.use ?? [])])] };
  const problems = error?.issues.map(
    ({ path, message }) => `${path.join(".") || "the definition"} ${message}`,
  );
  throw invalidDefinition("defineAgent", `${problems?.join(". ")}.`);
}
