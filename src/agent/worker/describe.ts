import type { $ZodType } from "zod/v4/core";
import type { Env } from "../../base/core/env.ts";
import { boundNames } from "../../base/fleet/bindings.ts";
import type { AgentDescription } from "../../base/protocol/operations.ts";
import type { AgentExtension, AgentSkill, Metadata } from "../../base/protocol/types.ts";
import { delegateNames } from "../../kernel/delegation/peers.ts";
import { findQueue } from "../../kernel/push/queue.ts";
import type { Agent } from "./definition.ts";

type JsonSchemas = Record<"input" | "output", (options: object) => Metadata>;

/** Full zod brings its own converter. `zod/mini` has none, so its schemas are enforced but not shown. */
function jsonSchemaOf(schema: $ZodType | undefined, side: "input" | "output"): Metadata | undefined {
  const standard = schema?.["~standard"] as { jsonSchema?: JsonSchemas } | undefined;
  return standard?.jsonSchema?.[side]({
    target: "draft-2020-12",
    libraryOptions: { unrepresentable: "any" },
  });
}

export function extensionsOf({ extensions, use }: Agent): AgentExtension[] {
  return [...extensions, ...use.flatMap((feature) => feature.extensions ?? [])];
}

export async function describe(agent: Agent, env: Env): Promise<AgentDescription> {
  const { name, description, version, access, inputModes, outputModes, use } = agent;
  const whole = (skill: Agent["skills"][number]): AgentSkill => {
    const tags = [...new Set([...(skill.tags ?? []), ...agent.tags])];
    return { ...skill, name: skill.name ?? skill.id, tags: tags.length > 0 ? tags : [name] };
  };
  const declared = agent.skills.length > 0 ? agent.skills : [{ id: name, description }];
  const added = await Promise.all(use.map((feature) => feature.skills?.({ name, env }) ?? []));
  return {
    name,
    description,
    version,
    access,
    skills: [...declared.map(whole), ...added.flat()],
    extendedSkills: agent.extendedSkills.map(whole),
    extensions: extensionsOf(agent),
    inputModes,
    outputModes,
    inputSchema: jsonSchemaOf(agent.input, "input"),
    outputSchema: jsonSchemaOf(agent.output, "output"),
    pushNotifications: findQueue(env) !== undefined,
    delegates: delegateNames({ agent, env }),
    toolServers: boundNames(env, "TOOLS"),
  };
}
