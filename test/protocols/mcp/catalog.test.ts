import { expect, test } from "vitest";
import * as z from "zod";
import { buildCatalog } from "../../../src/protocols/mcp/catalog.ts";
import { serveMcp } from "../../../src/protocols/mcp/http.ts";
import { serverFor } from "../../../src/protocols/mcp/server.ts";
import { answerOf, mcpRequest } from "./support.ts";

const base = { name: "shop", description: "Sells." };
const withTool = (changes) => ({
  ...base,
  tools: { t: { description: "Does.", run: () => "", ...changes } },
});

test.each([
  [{ ...base, name: "My Shop" }, /name must be lower-case/],
  [
    { ...base, tools: { "two words": { description: "Does.", run() {} } } },
    /tools\.two words must have a name of up to 128/,
  ],
  [withTool({ description: " " }), /tools\.t\.description must say what it does/],
  [withTool({ acess: "siblings" }), /tools\.t has no field acess/],
  [withTool({ access: "sibling" }), /tools\.t\.access must be "siblings"/],
  [withTool({ input: { id: z.string() } }), /tools\.t\.input must be a schema/],
  [withTool({ input: z.string() }), /tools\.t: input must be an object/],
  [withTool({ input: z.object({ at: z.date() }) }), /tools\.t: Date cannot be represented/],
  [withTool({ deduplicate: true }), /tools\.t\.deduplicate must be \{ d1/],
  [
    { ...base, resources: { r: { uri: "orders", description: "R.", read() {} } } },
    /resources\.r\.uri must start/,
  ],
])("a wrong definition names its field (%#)", (definition, message) => {
  expect(() => buildCatalog(definition)).toThrow(message);
});

test("a call looks at one tool of 200", async () => {
  const entries = Array.from({ length: 200 }, (_, index) => [
    `t${index}`,
    { description: "Echoes.", input: z.object({ text: z.string() }), run: ({ text }) => text },
  ]);
  const catalog = buildCatalog({ ...base, tools: Object.fromEntries(entries) });
  const touched = new Set();
  for (const [name, tool] of catalog.outside.tools) {
    catalog.outside.tools.set(
      name,
      new Proxy(tool, { get: (target, key) => touched.add(name) && target[key] }),
    );
  }
  const request = new Request(
    "https://shop.test/mcp",
    mcpRequest("tools/call", { name: "t150", arguments: { text: "hi" } }),
  );
  const visitor = { env: {}, caller: { id: "alice" }, sibling: false, chain: [] };
  const { result } = await answerOf(
    await serveMcp(request, (messages) => serverFor(catalog, visitor, messages)),
  );
  expect([result.content[0].text, [...touched]]).toEqual(["hi", ["t150"]]);
});
