import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { startFleet } from "flotilla/testing";
import { afterAll, expect, test } from "vitest";
import { config, fakeWeb } from "./support.ts";

const web = fakeWeb();
const keys = { alice: "a".repeat(32), bob: "b".repeat(32) };
const fleet = await startFleet({
  workers: [config("workspace")],
  settings: { API_KEYS: `alice:${keys.alice},alice2:${keys.bob}` },
  outbound: web.outbound,
  local: false,
});
afterAll(() => fleet.stop());

async function connect(key) {
  const client = new Client({ name: "test", version: "1.0.0" });
  const requestInit = { headers: { authorization: `Bearer ${key}` } };
  await client.connect(new StreamableHTTPClientTransport(new URL("/mcp", fleet.url), { requestInit }));
  return async (name, args = {}) => {
    const { content, structuredContent, isError } = await client.callTool({ name, arguments: args });
    return isError ? { error: content[0].text } : (structuredContent ?? content[0]?.text);
  };
}
const [alice, other] = [await connect(keys.alice), await connect(keys.bob)];

test("files are written, listed, read and deleted", async () => {
  await alice("write_file", { path: "notes/ü.md", text: "Größe" });
  await alice("write_file", { path: "notes/a.md", text: "A" });
  expect(await alice("read_file", { path: "notes/ü.md" })).toBe("Größe");
  const rest = await alice("list_files", { prefix: "notes/", after: "notes/a.md" });
  expect(rest).toEqual({ files: [{ path: "notes/ü.md", bytes: 7 }], more: false });
  await alice("delete_file", { path: "notes/ü.md" });
  expect((await alice("read_file", { path: "notes/ü.md" })).error).toContain('There is no file "notes/ü.md"');
});

test("no path leads to another caller's files", async () => {
  await other("write_file", { path: "secret", text: "theirs" });
  for (const path of ["secret", "2/secret", "../alice2/secret", "/../alice2/secret"]) {
    expect((await alice("read_file", { path })).error).toContain("There is no file");
    await alice("delete_file", { path });
  }
  expect(JSON.stringify(await alice("list_files"))).not.toContain("secret");
  expect(await other("read_file", { path: "secret" })).toBe("theirs");
});

test("a file over the limit is refused, and the old one stays", async () => {
  await alice("write_file", { path: "big", text: "old" });
  expect((await alice("write_file", { path: "big", text: "x".repeat(5_000_001) })).error).toContain("5 MB");
  expect(await alice("read_file", { path: "big" })).toBe("old");
});

test("web_fetch gives a page as Markdown, and can save it", async () => {
  const text = "# Outlook\n\nDemand **grew**.";
  const page = await alice("web_fetch", { url: "https://site.example/page", saveAs: "page.md" });
  expect(page).toEqual({ mediaType: "text/markdown", text });
  expect(await alice("read_file", { path: "page.md" })).toBe(text);
});

test("web_fetch keeps links, lists, code and tables, also where end tags are left out", async () => {
  const { text } = await alice("web_fetch", { url: "https://site.example/rich" });
  expect(text.split("\n\n")).toEqual([
    "# Prices",
    "Fish & chips <3 [here](/a?b=1&c)",
    "---",
    "- One\n- Two",
    "```\n  a * b\n```",
    "| Item | Price |\n| --- | --- |\n| A\\|B | 2 |",
  ]);
  const long = await alice("web_fetch", { url: "https://site.example/rows" });
  expect(long.text.split("\n")).toHaveLength(301);
});

test.each([
  ["/news", "# Ferries run late\n\nFog closed the port."],
  ["/nested", "Open daily."],
  ["/latin", "# Été\n\nDéjà vu"],
  ["/gbk", "中文"],
])("web_fetch gives the title and main text, in the declared encoding: %s", async (path, text) => {
  expect(await alice("web_fetch", { url: `https://site.example${path}` })).toMatchObject({ text });
});

test.each([
  ["/missing", /answered 404/],
  ["/photo", /image\/png, not text/],
  ["/huge", /limit/],
  ["/undeclared", /not UTF-8 text/],
  ["/crowded", /limit of 50,000 tags/],
  ["/deep", /limit of 200 elements/],
])("web_fetch says what is wrong with %s", async (path, problem) => {
  expect((await alice("web_fetch", { url: `https://site.example${path}` })).error).toMatch(problem);
});

test("web_fetch reaches no private address, directly or by a redirect", async () => {
  web.requested.length = 0;
  for (const url of ["https://127.0.0.1/page", "https://10.0.0.1/page", "https://site.example/moved"]) {
    expect(await alice("web_fetch", { url })).toHaveProperty("error");
  }
  expect(web.requested).toEqual(["https://site.example/moved"]);
});
