// Outbound fetch is stubbed throughout, so no request leaves.
import { textOf } from "flotilla/testing";
import { beforeEach, expect, test } from "vitest";
import { failureOf, labWorker, startLab } from "../../lab/lab.ts";

const outbound = [];
const redirect = (location) => new Response(null, { status: 307, headers: { location } });
const fetcher = labWorker("fetcher", new URL("fixtures/fetcher.ts", import.meta.url));
const { fleet } = await startLab([fetcher], {
  local: false,
  // What someone might try in order to get the local allowance into a deployed Worker.
  settings: { FLOTILLA_LOCAL: "true" },
  outbound(request) {
    outbound.push(request.url);
    const { pathname, searchParams } = new URL(request.url);
    if (pathname === "/redirect") return redirect(searchParams.get("to"));
    if (pathname === "/loop") return redirect("/loop");
    if (pathname === "/large") return new Response("x".repeat(5000));
    if (pathname === "/slow") return new Promise(() => {});
    return new Response(`authorization: ${request.headers.get("authorization")}`);
  },
});
const agent = fleet.agent("fetcher");
beforeEach(() => {
  outbound.length = 0;
});

const REFUSED =
  `http://example.com ftp://example.com file:///etc/passwd example.com https://user:pw@example.com
  https://localhost https://LOCALHOST. https://a.localhost https://intranet https://db.internal https://printer.local
  https://127.0.0.1 https://127.1 https://2130706433 https://0x7f000001 https://0177.0.0.1 https://①②⑦.0.0.1
  https://0.0.0.0 https://10.0.0.1 https://172.16.0.1 https://192.168.1.1. https://169.254.1.1 https://100.64.0.1
  https://224.0.0.1 https://[::1] https://[::] https://[::ffff:10.0.0.1] https://[::10.0.0.1] https://[fe80::1]
  https://[fd00::1] https://[64:ff9b::a00:1] https://[2002:a00:1::]`.split(/\s+/);

test.each(REFUSED)("%s is refused as a webhook, as a page and as a redirect", async (url) => {
  await expect(agent.send("hello", { taskPushNotificationConfig: { url } })).rejects.toMatchObject({
    code: -32602,
  });
  expect(failureOf(await agent.send(`get ${url}`)).code).toBe("url_refused");
  expect(outbound).toEqual([]);
  if (!url.includes("//")) return;
  const first = `https://example.com/redirect?to=${encodeURIComponent(encodeURI(url).replace(/%5B(.*)%5D/, "[$1]"))}`;
  expect(failureOf(await agent.send(`get ${first}`)).code).toBe("url_refused");
  expect(outbound).toEqual([first]);
});

test("credentials follow a redirect only within the origin", async () => {
  const get = async (to) => textOf(await agent.send(`get https://example.com/redirect?to=${to}`));
  expect([await get("/page"), await get("https://example.org/")]).toEqual([
    "authorization: secret",
    "authorization: null",
  ]);
});

test.each([
  ["large", /1000 bytes/],
  ["loop", /redirects/],
  ["slow", /2000 ms/],
])("a %s answer is cut off", async (path, message) => {
  expect(failureOf(await agent.send(`get https://example.com/${path}`)).message).toMatch(message);
});

test("a webhook's redirect to a private address is not followed", async () => {
  const url = "https://example.com/redirect?to=https://10.0.0.1/";
  await agent.send("hello", { taskPushNotificationConfig: { url } });
  await expect.poll(() => outbound.length).toBeGreaterThan(1);
  expect([...new Set(outbound)]).toEqual([url]);
});
