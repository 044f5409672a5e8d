import { readFile } from "node:fs/promises";
import { afterAll, beforeAll, expect, test } from "vitest";
import { goTo, launchChromium, openPage, say, textIn } from "./fixtures/browser.ts";
import { fixtureAgent, KEYS, startFixtures } from "./fixtures/fleet.ts";

let fleet, agent, release, browser;

beforeAll(async () => {
  [{ fleet, agent, release }, browser] = await Promise.all([
    startFixtures({ workers: [fixtureAgent("typed")] }),
    launchChromium(),
  ]);
});
afterAll(() => Promise.all([browser?.close(), fleet?.stop()]));

async function openChat() {
  const page = await openPage(browser, `${fleet.url}/console#key=${KEYS.alice}`);
  await page.getByRole("navigation", { name: "Views" }).getByRole("link", { name: "Chat" }).click();
  await page.getByRole("heading", { name: "Ask front" }).waitFor();
  return { page, last: page.locator(".exchange").last() };
}

test("Markdown streams, and a reload mid-stream picks up where it was", async () => {
  const { page, last } = await openChat();
  await say(page, "reply Hello.");
  await textIn(page.locator(".log .prose")).toBe("Hello.");
  await say(page, "held reload");
  await textIn(last.locator("strong")).toBe("half");
  await page.reload();
  await textIn(last.locator(".artifact")).toBe("Report\n\nFirst half,");
  await textIn(last.getByRole("status")).toBe("working");
  release("reload");
  await textIn(last.getByRole("status")).toBe("completed");
  await textIn(page.locator(".log .prose p")).toBe("Hello.\nFirst half, second half.");
});

test("a stream survives a restart of the fleet", async () => {
  const { page, last } = await openChat();
  await say(page, "held restart");
  await textIn(last.locator("strong")).toBe("half");
  await fleet.kill();
  await textIn(last.getByRole("alert")).toContain("Trying again");
  await say(page, "say kept");
  await textIn(page.locator(".composer").getByRole("alert")).toContain("cannot be reached");
  expect(await page.getByLabel("Message", { exact: true }).inputValue()).toBe("say kept");
  release("restart");
  await fleet.restart();
  await textIn(last.getByRole("status")).toBe("completed");
  await textIn(last.locator(".artifact p")).toBe("First half, second half.");
  expect(await last.getByRole("alert").count()).toBe(0);
});

test("questions are answered in words, by choice and by form, and a task is canceled", async () => {
  const { page, last } = await openChat();
  await say(page, "ask Which order?");
  await textIn(last.getByRole("region", { name: "Question" })).toContain("Which order?");
  await say(page, "2024001");
  await textIn(last.locator(".artifact")).toBe("You said 2024001");
  await say(page, "pick");
  await page.getByRole("button", { name: "Large" }).click();
  await textIn(last.locator(".artifact")).toBe("You chose Large");
  await say(page, "form");
  await page.getByLabel("seats").fill("3");
  await page.getByRole("button", { name: "Answer" }).click();
  await textIn(last.locator(".artifact")).toContain('"seats": 3');
  await say(page, "nap");
  await textIn(last.getByRole("status")).toBe("working");
  await page.getByRole("button", { name: "Cancel task" }).click();
  await textIn(last.getByRole("status")).toBe("canceled");
  expect(await page.locator(".exchange").count()).toBe(4);
});

test("an agent with an input schema has a form", async () => {
  const { page, last } = await openChat();
  await page.getByLabel("Agent", { exact: true }).selectOption("typed");
  await page.getByRole("button", { name: "Fill in the agent's input" }).click();
  await page.getByLabel("seats").fill("2");
  await page.getByLabel("row").selectOption({ label: "back" });
  await page.getByRole("button", { name: "Send data" }).click();
  expect(JSON.parse(await last.locator(".artifact pre").innerText())).toEqual({ seats: 2, row: "back" });
});

test("typing does not approve, and an answer given elsewhere shows up", async () => {
  const { page } = await openChat();
  await say(page, "pay Ann");
  const first = page.locator(".exchange").first();
  await first.getByRole("button", { name: "Approve" }).waitFor();
  await say(page, "approve");
  await textIn(page.locator(".said.mine")).toBe("pay Ann\napprove");
  const id = (await first.getByRole("link", { name: "Trace" }).getAttribute("href")).split("/").at(-1);
  expect((await agent("front").get({ id })).status.state).toBe("TASK_STATE_INPUT_REQUIRED");
  await agent("front").answer({ id }, "deny");
  await textIn(first.locator(".artifact")).toBe("not paid");
});

test("files go up and come down unchanged, and are never run", async () => {
  const { page, last } = await openChat();
  const buffer = Buffer.from([0, 255, 13, 10, 128]);
  await page.locator("input[type=file]").setInputFiles([
    { name: "a.CSV", mimeType: "application/vnd.ms-excel", buffer },
    { name: "empty.png", mimeType: "image/png", buffer: Buffer.alloc(0) },
  ]);
  await say(page, "files");
  await textIn(last.locator(".artifact")).toBe("a.CSV text/csv 5, empty.png image/png 0");
  async function download(name) {
    const [saved] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("button", { name: `Download ${name}` }).click(),
    ]);
    return [saved.suggestedFilename(), await readFile(await saved.path())];
  }
  expect(await download("a.CSV")).toEqual(["a.CSV", buffer]);

  await say(page, "make page.html");
  await textIn(last.locator("pre")).toBe("<script>alert(3)</script>");
  await expect.poll(() => last.getByRole("img").evaluate((image) => image.naturalWidth)).toBe(80);
  expect(await download("page.html")).toEqual(["page.html", Buffer.from("<script>alert(3)</script>")]);
});

test("hostile text stays text in every view", async () => {
  const { page, last } = await openChat();
  const html = `<img src=x onerror=alert(1)><script>alert(2)</script>`;
  const markdown = `${html}\n\n[a](javascript:alert(3)) [b](data:text/html,x) ![c](https://spy.test/c.png) &lt;i&gt;

| <b onclick=alert(5)>h</b> |\n|-|\n| <iframe src=//spy.test> |\n\n${">".repeat(5000)} deep`;
  const injected = () => page.locator("main :is(img, script, iframe, b, [onerror], [onclick])").count();
  await say(page, `say ${markdown.replace(/>{9,}/, ">")}`);
  await textIn(last.locator(".artifact")).toContain(`${html}\n\na b c <i>`);
  expect(await last.locator(".artifact a").evaluateAll((all) => all.map((a) => a.href))).toEqual([
    "https://spy.test/c.png",
  ]);
  await say(page, `say ${markdown}`);
  await textIn(page.locator(".exchange").nth(1).locator(".artifact")).toContain("deep");
  await say(page, `pay ${html}\u202e`);
  await textIn(last.locator(".action")).toContain(`"to": "${html}\\u202e"`);
  expect(await injected()).toBe(0);

  const task = await agent("front").send(`work ${html}`);
  for (const route of ["/inbox", "/tasks", "/fleet", `/tasks/front/${task.id}`]) {
    await goTo(page, route);
    await textIn(
      page.locator(route === "/fleet" ? ".grid" : route === "/tasks" ? ".task-list" : "main .page"),
    ).toContain("<img src=x onerror=alert(");
    expect(await injected()).toBe(0);
  }
  await page.getByRole("button", { name: /^tool ?find/ }).click();
  await textIn(page.locator(".details")).toContain(`Nothing for ${html}`);
  expect(await injected()).toBe(0);
});
