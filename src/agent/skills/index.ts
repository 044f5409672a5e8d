export type { Selection } from "./catalog.ts";
export {
  defineSkills,
  type LoadedSkill,
  type SkillSummary,
  type Skills,
  type SkillsOptions,
} from "./define.ts";
export type { ScriptContext } from "./sandbox.ts";
