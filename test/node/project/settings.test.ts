import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { filesUnder, readText } from "../../../src/node/project/files.ts";
import { ensureLocalSecrets, firstKey, readSettings } from "../../../src/node/project/settings.ts";
import { Project, REPOSITORY } from "../../support/project.ts";

function emptyProject() {
  const project = new Project();
  onTestFinished(() => {
    project.remove();
    vi.unstubAllEnvs();
  });
  return project;
}

test("every setting that the library reads by name can come from the environment", () => {
  const source = filesUnder(join(REPOSITORY, "src")).map(readText).join("\n");
  const names = new Set(source.match(/(?<=\bsetting\([\w.]+, ")\w+/g));
  const { root } = emptyProject();
  for (const name of names) vi.stubEnv(name, "set");
  expect(names).toContain("API_KEYS");
  expect(Object.keys(readSettings(root))).toEqual(expect.arrayContaining([...names]));
});

test("secrets are generated once, and one that was left blank stays blank", () => {
  const project = emptyProject();
  vi.stubEnv("API_KEYS", undefined);
  project.write(".dev.vars", "# Mine\nAPI_KEYS=");
  ensureLocalSecrets(project.root);
  const first = project.read(".dev.vars");
  ensureLocalSecrets(project.root);
  expect(project.read(".dev.vars")).toBe(first);
  expect(first).toMatch(/^# Mine\nAPI_KEYS=\nWEBHOOK_SECRET=whsec_/);
  expect(readSettings(project.root).API_KEYS).toBe("");
});

test.for([
  ["alice:key1,bob:key2", "key1"],
  [" ,bob/support+shop : a:b \ncarl:c", "a:b"],
  ["no-name", undefined],
  [undefined, undefined],
])("the first key of %j is %j", ([keys, expected]) => {
  expect(firstKey(keys)).toBe(expected);
});
