import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Document } from "../../../src/node/openapi/document.ts";
import { plainSchema } from "../../../src/node/openapi/schemas.ts";

const reference = (index) => ({ $ref: `#/components/schemas/E${index}` });

/** A request's schema, where each of eight entities has so many members that refer to the next. */
async function linked(links) {
  const entity = (index) => ({
    type: "object",
    properties: Object.fromEntries(
      Array.from({ length: links }, (_, link) => [`to${link}`, reference((index + 1) % 8)]),
    ),
  });
  const schemas = Object.fromEntries(Array.from({ length: 8 }, (_, index) => [`E${index}`, entity(index)]));
  const folder = mkdtempSync(join(tmpdir(), "flotilla-openapi-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "api.json"), JSON.stringify({ openapi: "3.1.0", components: { schemas } }));
  return plainSchema(await Document.read(join(folder, "api.json")), reference(0), "request");
}

const depthAlong = ({ properties }, member) => (properties ? 1 + depthAlong(properties[member], member) : 0);

test.each([
  [2, 6],
  [8, 3],
  [30, 2],
  [3000, 1],
])(
  "with %i links each, schemas are written out %i references deep, in every member alike",
  async (links, depth) => {
    const schema = await linked(links);
    expect([depthAlong(schema, "to0"), depthAlong(schema, `to${links - 1}`)]).toEqual([depth, depth]);
  },
);
