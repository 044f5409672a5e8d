// The example fleet, from its own wrangler.toml files.
import { startFleet } from "flotilla/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launchChromium, openPage, say, textIn } from "./fixtures/browser.ts";

let fleet, browser;

beforeAll(async () => {
  [fleet, browser] = await Promise.all([startFleet(), launchChromium()]);
});
afterAll(() => Promise.all([browser?.close(), fleet?.stop()]));

const HOSTILE = "<img src=x onerror=alert(1)>";

async function openChat() {
  const page = await openPage(browser, `${fleet.url}/console#key=${fleet.keys.alice}`);
  const show = (name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();
  await show("Chat");
  await page.getByRole("heading", { name: "Ask coordinator" }).waitFor();
  return { page, show };
}

test("a refund is asked for in the chat, approved in the inbox and traced", async () => {
  const { page, show } = await openChat();
  await say(page, `Order 2024001 never came. I want a refund. ${HOSTILE}`);
  await page.getByRole("region", { name: "Approval needed" }).waitFor();

  await show("Inbox");
  const asked = page.getByRole("list", { name: "Waiting" }).getByRole("listitem");
  await textIn(asked.locator(".action")).toMatch(/^shop.refund_order\s+{\s+"orderId": "2024001"\s+}$/);
  await textIn(asked).toContain(HOSTILE);
  await asked.getByRole("button", { name: "Approve" }).click();
  await asked.getByText("Settled").waitFor();

  await show("Chat");
  await textIn(page.locator(".artifact")).toMatch(/refunded/i);
  await page.getByRole("link", { name: "Trace" }).click();
  await textIn(page.locator("[data-kind=approve]")).toContain("approved by alice");
  const labels = (kind) => page.locator(`[data-kind=${kind}] .label`).allTextContents();
  expect((await labels("task")).sort()).toEqual(["coordinator", "orders", "reply", "support", "translator"]);
  expect((await labels("tool")).filter((name) => name.includes("refund"))).toEqual(["shop.refund_order"]);
  expect(await page.locator("[data-kind=skill]").last().textContent()).toMatch(/version \d/);

  await show("Tools");
  const tool = page.locator(".tool", { hasText: "order_status" });
  await tool.locator("summary").first().click();
  await tool.getByLabel("orderId").fill("2024001");
  await tool.getByRole("button", { name: "Run" }).click();
  await textIn(tool.getByRole("region", { name: "Result" })).toContain('"status": "refunded"');
});

test("a brief is written from an uploaded file, whose text stays text", async () => {
  const { page } = await openChat();
  const link = "[x](javascript:alert(2))";
  const csv = `region,${HOSTILE}\n${link},1\n</text><script>alert(3)</script>,2\n${link},6\n`;
  await page
    .locator("input[type=file]")
    .setInputFiles({ name: "sales.csv", mimeType: "text/csv", buffer: Buffer.from(csv) });
  await say(page, "Write a brief on this.");
  const report = page.locator(".artifact .prose");
  await textIn(report.locator("tbody tr").first().locator("td")).toBe(`${HOSTILE}\n3\n3\n2\n1 to 6`);
  await expect.poll(() => report.getByRole("img").evaluate((image) => image.naturalWidth)).toBeGreaterThan(0);
  expect(await report.locator("a, script, [onerror]").count()).toBe(0);
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download brief.md" }).click(),
  ]);
  expect(saved.suggestedFilename()).toBe("brief.md");
});
