import * as fc from "fast-check";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { addService, addTopLevel, removeService } from "../../../src/node/project/toml-edit.ts";

const service = { binding: "AGENT_NEW", service: "acme-new", entrypoint: "Fleet" };
const file = (text) => ({ path: "wrangler.toml", text });

const PIECES = [
  '# About the queue\n[[queues.producers]]\nbinding = "PUSH" # trailing\nqueue = "acme-push"',
  "  [[ services ]] # indented\n  # inside\n  binding = 'AGENT_OLD'\n  service = 'acme-old'",
  '[vars]\nLIST = [\n  "a",\n]\nNOTE = "[[services]]"',
  '[[env.staging.services]]\nbinding = "AGENT_OLD"\nservice = "acme-old-staging"',
  '# [[services]]\n# binding = "AGENT_NEW"',
];

const files = fc
  .tuple(fc.shuffledSubarray(PIECES), fc.constantFrom("\n", "\r\n"))
  .map(([pieces, end]) => `${['# Top\nname = "acme-a"', ...pieces].join("\n\n")}\n`.replaceAll("\n", end));

test("removing a binding restores the file that it was added to, byte for byte", async () => {
  await fc.assert(
    fc.property(files, (text) => {
      const added = addService(file(text), service);
      expect(parse(added).services.at(-1)).toEqual(service);
      expect(addService(file(added), service)).toBe(added);
      expect(removeService(file(added), "acme-new", "AGENT_NEW")).toBe(text);
    }),
    { seed: 9 },
  );
});

test("a binding goes from every environment, and comment lines stay", async () => {
  await fc.assert(
    fc.property(files, (text) => {
      const removed = removeService(file(text), "acme-old", "AGENT_OLD");
      const comments = (toml) => toml.match(/(?<=^\s*)#.*/gm);
      expect(removed).not.toContain("acme-old");
      expect(comments(removed)).toEqual(comments(text));
    }),
    { seed: 9 },
  );
});

test("top-level keys go above the first table and its comment", async () => {
  await fc.assert(
    fc.property(files, (text) => {
      expect(addTopLevel(file(text), "minify = true")).toMatch(
        /^# Top\r?\nname = "acme-a"\r?\nminify = true\r?\n/,
      );
    }),
    { seed: 9 },
  );
});

test("a layout that an edit would damage is refused, with what to do by hand", async () => {
  const inline = file('services = [{ binding = "AGENT_OLD", service = "acme-old" }]\nrules = []\n');
  expect(() => addService(inline, service)).toThrow(
    expect.objectContaining({ next: expect.stringContaining("AGENT_NEW") }),
  );
  expect(() => removeService(inline, "acme-old", "AGENT_OLD")).toThrow(/cannot be edited safely/);
  expect(() => addTopLevel(inline, "rules = [1]")).toThrow(/cannot be edited safely/);
});
