import { cpSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { startFleet, textOf } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { failureOf } from "../model/support.ts";

// Inside the project, so that the Worker's imports resolve.
mkdirSync(".wrangler", { recursive: true });
const root = mkdtempSync(join(".wrangler", "skills-"));
const main = join(root, "index.ts");
cpSync(new URL("fixtures/banker.ts", import.meta.url), main);

function release(version: string) {
  const folder = join(root, "skills/rates");
  mkdirSync(join(folder, "scripts"), { recursive: true });
  const fields = `name: rates\ndescription: Rates.\nmetadata:\n  version: "${version}"`;
  writeFileSync(join(folder, "SKILL.md"), `---\n${fields}\n---\nBody ${version}.`);
  writeFileSync(join(folder, "scripts/rate.ts"), `export default () => "Rate ${version}.";`);
}

release("1");
const workers = [{ name: "banker", main, skills: true }];
const fleet = await startFleet({ workers });
const agent = fleet.agent();
afterAll(async () => {
  await fleet.stop();
  rmSync(root, { recursive: true });
});

test("an agent that uses skills from code bundles no model code", () => {
  const bundle = JSON.stringify(fleet.bundles.banker);
  expect(bundle).toContain("skill_changed");
  expect(bundle).not.toContain("doStream");
});

test("across a deploy, a task keeps its version if the old folder stays, and never mixes two", async () => {
  const first = await agent.send("pause");
  cpSync(join(root, "skills/rates"), join(root, "skills/rates@1"), { recursive: true });
  release("2");
  await fleet.restart({ workers });
  expect(textOf(await agent.answer(first, "yes"))).toBe("Body 1. Rate 1.");
  expect(textOf(await agent.send("now"))).toBe("Body 2. Rate 2.");

  const second = await agent.send("pause");
  release("3");
  await fleet.restart({ workers });
  expect(failureOf(await agent.answer(second, "yes"))).toMatchObject({
    code: "skill_changed",
    next: expect.stringContaining("rates@2"),
  });
});

test("a broken bundled skill fails the task with its name and fault", async () => {
  mkdirSync(join(root, "skills/draft"));
  writeFileSync(join(root, "skills/draft/SKILL.md"), "To do.");
  await fleet.restart({ workers });
  expect(failureOf(await agent.send("now")).message).toMatch(/draft\/SKILL\.md is broken.*frontmatter/);
});
