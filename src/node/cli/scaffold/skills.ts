// The lines by which an agent's code takes up its skills folder.

const IMPORT = 'import { defineSkills } from "flotilla/skills";\n';
const IN_LOOP = "    skills: defineSkills(),\n";
const IN_AGENT = "  use: [defineSkills()],\n";

/** `undefined` if the code is laid out in a way that this cannot follow. */
export function withSkills(code: string): string | undefined {
  const [opening, line] = code.includes("modelLoop({\n")
    ? ["modelLoop({\n", IN_LOOP]
    : ["defineAgent({\n", IN_AGENT];
  const lastImport = [...code.matchAll(/^import .* from "flotilla(\/[a-r][\w-]*)?";\n/gm)].at(-1);
  const taken = line === IN_LOOP ? /\bskills\b/ : /\buse\s*[:,]/;
  if (!lastImport || code.split(opening).length !== 2 || taken.test(code)) return undefined;
  const end = lastImport.index + lastImport[0].length;
  return `${code.slice(0, end)}${IMPORT}${code.slice(end).replace(opening, opening + line)}`;
}

/** `undefined` if the code uses skills in a way of its own. */
export function withoutSkills(code: string): string | undefined {
  const rest = code.replace(IMPORT, "").replace(IN_LOOP, "").replace(IN_AGENT, "");
  return rest.includes("defineSkills") ? undefined : rest;
}
