// A tree of skill folders, wherever it is kept. `flotilla check` runs this in Node.
import { createHash } from "node:crypto";
import { existsSync, readdirSync, readFileSync, statSync } from "node:fs";
import { join, sep } from "node:path";
import { digest } from "../../base/core/hash.ts";
import { parseSkillFile, type SkillFile } from "./skill-file.ts";

const MAX_FILES = 200;
const MAX_BYTES = 10 * 1024 * 1024;
const SCRIPT = /^scripts\/(.+)\.(?:ts|js|mjs)$/;
const CLUTTER = /(^|\/)(\.|node_modules\/|Thumbs\.db$|desktop\.ini$)/;

export interface StoredFile {
  path: string;
  size: number;
  /** Changes whenever the content does. */
  hash: string;
}

export interface Skill extends SkillFile {
  /** Its name, or `name@version`. */
  folder: string;
  /** As declared, or else a digest of its files. */
  version: string;
  /** Where in the folder its `SKILL.md` is, in whatever letter case. */
  main: string;
  /** Paths are relative to the folder. */
  files: StoredFile[];
  scripts: string[];
}

export interface SkillFault {
  path: string;
  message: string;
  /** The skill cannot be used. */
  fatal: boolean;
}

export interface SkillTree {
  skills: Skill[];
  faults: SkillFault[];
}

export function isSkillFile(path: string): boolean {
  return /^[^/]+\/skill\.md$/i.test(path);
}

export function scriptName(path: string): string | undefined {
  return SCRIPT.exec(path)?.[1];
}

export function readSkillFolder(root: string): SkillTree {
  const paths = existsSync(root) ? readdirSync(root, { recursive: true, encoding: "utf8" }) : [];
  const read = (path: string) => readFileSync(join(root, path));
  const files = paths
    .filter((path) => statSync(join(root, path)).isFile())
    .map((path) => {
      const bytes = read(path);
      const hash = createHash("sha256").update(bytes).digest("hex").slice(0, 16);
      return { path: path.replaceAll(sep, "/"), size: bytes.length, hash };
    });
  return indexSkills(files, read);
}

/** `read` is asked only for paths that pass `isSkillFile`. */
export function indexSkills(files: StoredFile[], read: (path: string) => Uint8Array | undefined): SkillTree {
  const tree: SkillTree = { skills: [], faults: [] };
  const inFolders = files
    .filter(({ path }) => /\/./.test(path) && !path.endsWith("/") && !CLUTTER.test(path))
    .sort((a, b) => (a.path < b.path ? -1 : 1));
  for (const [folder, found] of Map.groupBy(inFolders, ({ path }) => path.slice(0, path.indexOf("/")))) {
    const { skill, problems } = readSkill(folder, found, read);
    if (skill) tree.skills.push(skill);
    tree.faults.push(...problems.map((message) => ({ path: `${folder}/SKILL.md`, message, fatal: !skill })));
  }
  return tree;
}

function readSkill(
  folder: string,
  found: StoredFile[],
  read: (path: string) => Uint8Array | undefined,
): { skill?: Skill; problems: string[] } {
  if (found.length > MAX_FILES || found.reduce((sum, { size }) => sum + size, 0) > MAX_BYTES) {
    return { problems: [`A skill may hold ${MAX_FILES} files and 10 MB at most.`] };
  }
  const main = found.find(({ path }) => isSkillFile(path));
  const bytes = main && read(main.path);
  if (!bytes) return { problems: ["The folder has no SKILL.md."] };
  const [name = folder, suffix] = folder.split("@");
  const { skill, problems } = parseSkillFile(bytes, name);
  if (!skill) return { problems };
  if (suffix && skill.version && suffix !== skill.version) {
    return { problems: [`The folder is named for version ${suffix}, but the file says ${skill.version}.`] };
  }
  const files = found.map((file) => ({ ...file, path: file.path.slice(folder.length + 1) }));
  return {
    skill: {
      ...skill,
      folder,
      version: suffix || skill.version || digest(JSON.stringify(files), 8),
      main: main.path.slice(folder.length + 1),
      files,
      scripts: files.flatMap(({ path }) => scriptName(path) ?? []),
    },
    problems,
  };
}
