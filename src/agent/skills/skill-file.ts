import { parseSkill } from "agents/skills";
import { parseDocument } from "yaml";

/** What a `SKILL.md` says. */
export interface SkillFile {
  name: string;
  description: string;
  body: string;
  version?: string;
  tags: string[];
  /** Words in a request that load the skill unasked. */
  triggers: string[];
  /** The only agents that may use it. Absent means all. */
  agents?: string[];
  /** Kept from models by `disable-model-invocation`. */
  codeOnly: boolean;
}

const FRONTMATTER = /^---[ \t]*\n([\s\S]*?)\n---/;

/** A file's text, the same whichever system saved it; nothing if it is not UTF-8. */
export function textOf(bytes: Uint8Array): string | undefined {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: false }).decode(bytes).replaceAll("\r\n", "\n");
  } catch {
    return undefined;
  }
}

/** Without a `skill`, the problem is why it cannot be used. With one, they are rules that it bends. */
export function parseSkillFile(bytes: Uint8Array, folder: string): { skill?: SkillFile; problems: string[] } {
  const text = textOf(bytes)?.trimStart();
  if (text === undefined) return { problems: ["SKILL.md is not UTF-8 text. Save it as UTF-8."] };
  const parsed = parseSkill(text, { directory: folder });
  if (!parsed.ok) return { problems: [parsed.error.message] };

  const { name, description, body, metadata, extraFields } = parsed.value;
  const frontmatter = FRONTMATTER.exec(text)?.[1] ?? "";
  const fields = { ...extraFields, ...metadata, ...fieldsAsTyped(frontmatter) };
  const agents = listOf(fields.agents, /[\s,]+/).map((agent) => agent.toLowerCase());
  // A restriction that cannot be read must not open the skill to everyone.
  if (agents.length === 0 && /^\s*agents\s*:/im.test(frontmatter)) {
    return { problems: ['`agents` must name at least one agent, as in `agents: "reply support"`.'] };
  }
  return {
    skill: {
      name,
      description,
      body: body.trim(),
      version: listOf(fields.version, /,/)[0],
      tags: listOf(fields.tags, /[,，]/),
      triggers: listOf(fields.triggers, /[,，]/),
      agents: agents.length > 0 ? agents : undefined,
      codeOnly: String(fields["disable-model-invocation"]) === "true",
    },
    problems: parsed.warnings.map((warning) => warning.message),
  };
}

/** `parseSkill` drops lists from `metadata`, and reads the version 1.10 as the number 1.1. */
function fieldsAsTyped(frontmatter: string): Record<string, unknown> {
  const document = parseDocument(frontmatter, { schema: "failsafe" });
  if (document.errors.length > 0) return {};
  const fields = document.toJS();
  return { ...fields, ...fields.metadata };
}

function listOf(value: unknown, separator: RegExp): string[] {
  return [value]
    .flat()
    .flatMap((item) => (item === undefined || typeof item === "object" ? [] : String(item).split(separator)))
    .map((item) => item.trim())
    .filter(Boolean);
}
