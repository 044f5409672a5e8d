import { isOpen } from "../auth/index.ts";
import type { Env } from "../core/env.ts";
import type { AgentDescription } from "../protocol/operations.ts";
import type { AgentExtension, AgentSkill } from "../protocol/types.ts";
import type { Version } from "./version.ts";

/** The extension whose `params` hold the JSON Schemas of an agent's `input` and `output`. */
export const SCHEMAS_EXTENSION = "urn:flotilla:schemas:v1";

/** What the cards of both versions have in common. */
export interface Card {
  name: string;
  description: string;
  version: string;
  supportedInterfaces: { url: string; protocolBinding: string; protocolVersion: string }[];
  capabilities: {
    streaming: boolean;
    pushNotifications: boolean;
    extendedAgentCard?: boolean;
    extensions?: AgentExtension[];
  };
  defaultInputModes: string[];
  defaultOutputModes: string[];
  skills: AgentSkill[];
  [field: string]: unknown;
}

function extensionsOf({ extensions, inputSchema, outputSchema }: AgentDescription): AgentExtension[] {
  if (!inputSchema && !outputSchema) return extensions;
  const description = "JSON Schemas of the data part that this agent takes and of the one that it gives.";
  return [...extensions, { uri: SCHEMAS_EXTENSION, description, params: { inputSchema, outputSchema } }];
}

export async function buildCard(
  agent: AgentDescription,
  baseUrl: string,
  env: Env,
  _version: Version,
): Promise<Card> {
  const extensions = extensionsOf(agent);
  return {
    name: agent.name,
    description: agent.description,
    version: agent.version,
    supportedInterfaces: [{ url: baseUrl, protocolBinding: "JSONRPC", protocolVersion: "1.0" }],
    capabilities: {
      streaming: true,
      pushNotifications: agent.pushNotifications,
      extendedAgentCard: agent.extendedSkills.length > 0,
      ...(extensions.length > 0 && { extensions }),
    },
    ...(!isOpen(env) && {
      securitySchemes: { bearer: { httpAuthSecurityScheme: { scheme: "Bearer" } } },
      ...(agent.access !== "public" && { securityRequirements: [{ schemes: { bearer: { list: [] } } }] }),
    }),
    defaultInputModes: agent.inputModes,
    defaultOutputModes: agent.outputModes,
    skills: agent.skills,
  };
}
