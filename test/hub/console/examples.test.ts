// The example fleet, from its own wrangler.toml files.
import { startFleet } from "flotilla/testing";
import { afterAll, beforeAll, expect, test } from "vitest";
import { launchChromium, openPage, placesOf, say, textIn } from "./fixtures/browser.ts";

let fleet, browser;

beforeAll(async () => {
  [fleet, browser] = await Promise.all([
    startFleet({
      settings: { API_KEYS: "alice:alice-key,narrow/support:narrow-key", ROLES: "alice:operator+approver" },
    }),
    launchChromium(),
  ]);
});
afterAll(() => Promise.all([browser?.close(), fleet?.stop()]));

const HOSTILE = "<img src=x onerror=alert(1)>";

async function openChat(options) {
  const page = await openPage(browser, `${fleet.url}/console#key=alice-key`, options);
  const show = (name) => page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();
  await show("Chat");
  await page.getByRole("heading", { name: "Ask coordinator" }).waitFor();
  return { page, show };
}

test("a refund is asked for in the chat, approved in the inbox and traced", async () => {
  const { page, show } = await openChat();
  await say(page, `${HOSTILE} Order 2024001 never came.`);
  await page.getByRole("button", { name: "refund", exact: true }).click();
  await page.getByRole("region", { name: "Approval needed" }).waitFor();

  await show("Inbox");
  const asked = page.locator(".asked");
  await textIn(asked.locator(".action")).toMatch(/^shop.refund_order\s+{\s+"orderId": "2024001"\s+}$/);
  await textIn(asked).toContain(HOSTILE);
  await asked.getByRole("button", { name: "Approve" }).click();
  await asked.getByText("Approved by alice").waitFor();

  await show("Chat");
  await textIn(page.locator(".artifact")).toMatch(/refunded/i);
  await page.getByRole("link", { name: "Trace" }).click();
  await textIn(page.locator("[data-kind=approve]")).toContain("approved by alice");
  const labels = (kind) => page.locator(`[data-kind=${kind}] .label`).allTextContents();
  expect([...new Set(await labels("task"))].sort()).toEqual([
    "coordinator",
    "orders",
    "reply",
    "support",
    "translator",
  ]);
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
  await textIn(report.locator("tbody tr").first().locator("td")).toBe(`${HOSTILE}\n3\n3\n2\n1 to 6\n9`);
  await expect.poll(() => report.getByRole("img").evaluate((image) => image.naturalWidth)).toBeGreaterThan(0);
  expect(await report.locator("a, script, [onerror]").count()).toBe(0);
  const [saved] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("button", { name: "Download brief.md" }).click(),
  ]);
  expect(saved.suggestedFilename()).toBe("brief.md");
});

test("a refund that is approved after the order has shipped says that nothing was refunded", async () => {
  await fleet.agent("coordinator", { key: "alice-key" }).send("Please refund order 2024011.");
  const { DB } = await fleet.env("shop");
  await DB.exec("UPDATE orders SET state = 'shipped', carrier = 'UPS', tracking = '1Z' WHERE id = '2024011'");
  const { page, show } = await openChat();
  await show("Inbox");
  const asked = page.locator(".asked", { hasText: "2024011" });
  await asked.getByRole("button", { name: "Approve" }).hover();
  const before = await placesOf(asked);
  await asked.getByRole("button", { name: "Approve" }).click();
  await textIn(asked.getByRole("region", { name: "Conversation" })).toMatch(
    /has shipped with UPS.*can only refund an order that is overdue/s,
  );
  expect(await placesOf(asked)).toEqual(before);
});

test("a double click opens one ticket, for a list typed with commas", async () => {
  const { page, show } = await openChat();
  await show("Tools");
  const tool = page.locator(".tool", { hasText: "open_ticket" });
  await tool.locator("summary").first().click();
  await tool.getByLabel("orderIds").fill("2024001, 2024002");
  await tool.getByLabel("text").fill("Twice?");
  // Slow enough for the answer to arrive between its two halves.
  await tool.getByRole("button", { name: "Run" }).click();
  const result = tool.getByRole("region", { name: "Result" });
  await textIn(result).toContain("ticket");
  await page.mouse.down({ clickCount: 2 });
  await page.mouse.up({ clickCount: 2 });
  await textIn(result).toContain("ticket");
  const { DB } = await fleet.env("shop");
  const { results } = await DB.prepare("SELECT order_ids FROM tickets WHERE text = 'Twice?'").all();
  expect(results).toEqual([{ order_ids: "2024001 2024002" }]);
});

test("on a phone, a typed choice answers, the chart is legible and the table shows that it scrolls", async () => {
  const { page } = await openChat({ viewport: { width: 360, height: 700 } });
  const buffer = Buffer.from("region;shipping weight\nNorth;1.070\nSouth;10\n");
  await page.locator("input[type=file]").setInputFiles({ name: "a.csv", mimeType: "text/csv", buffer });
  await say(page, "Write a brief on this.");
  await page.getByRole("button", { name: "comma" }).waitFor();
  await say(page, "comma");
  const report = page.locator(".artifact .prose");
  await textIn(report.locator(".scroller")).toMatch(/10 to 1,070\s+1,080\s+Scroll sideways for more/);
  const labelPx = await report.getByRole("img").evaluate(async (image) => {
    await image.decode();
    return (/font-size="(\d+)"/.exec(atob(image.src.split(",")[1]))[1] * image.width) / image.naturalWidth;
  });
  expect(labelPx).toBeGreaterThanOrEqual(11);
  expect(await page.locator(".exchange").count()).toBe(1);
});

test("the consent page refuses a key that cannot use the endpoint", async () => {
  const redirect_uri = `${fleet.url}/callback`;
  const registered = await fetch(`${fleet.url}/oauth/register`, {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify({ redirect_uris: [redirect_uri], token_endpoint_auth_method: "none" }),
  });
  const query = new URLSearchParams({
    response_type: "code",
    client_id: (await registered.json()).client_id,
    redirect_uri,
    code_challenge: "c".repeat(43),
    code_challenge_method: "S256",
    resource: `${fleet.url}/tools/shop/mcp`,
  });
  const page = await openPage(browser, `${fleet.url}/oauth/authorize?${query}`);
  async function allow(key) {
    await page.getByLabel("Your key").fill(key);
    await page.keyboard.press("Enter");
  }
  await allow("narrow-key");
  await textIn(page.getByRole("alert")).toContain("may use nothing at this address");
  await allow("alice-key");
  await page.waitForURL(/callback\?code=/);
});
