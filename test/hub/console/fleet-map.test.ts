import * as fc from "fast-check";
import { expect, test } from "vitest";
import { HEIGHT, layOut } from "../../../src/hub/console/browser/parts/map-layout.ts";
import { readMembers } from "../../../src/hub/console/overview.ts";

test("any fleet, cycles included, is drawn with every call and no box on another", async () => {
  const name = fc.constantFrom(..."abcdefgh");
  const member = fc.record({ kind: fc.constant("agent"), name, delegates: fc.uniqueArray(name) });
  const fleets = fc.uniqueArray(member, { minLength: 1, selector: ({ name }) => name });
  const property = fc.property(fleets, (members) => {
    const { boxes, arrows, height } = layOut(members);
    const calls = members.flatMap(({ name, delegates }) =>
      delegates.filter((to) => to !== name).map((to) => name + to),
    );
    expect(arrows.map(({ from, to }) => from.name + to.name).sort()).toEqual(calls.sort());
    for (const box of boxes) {
      expect(Math.abs(box.y) + HEIGHT / 2).toBeLessThanOrEqual(height / 2);
      expect(
        boxes.filter(({ column, y }) => column === box.column && Math.abs(y - box.y) < HEIGHT),
      ).toHaveLength(1);
    }
  });
  await fc.assert(property, { seed: 8 });
});

test("a large fleet is read in pages that stay within production's 32 invocations", async () => {
  let calls = 0;
  const binding = {
    async fetch() {
      calls++;
      return Response.json({ delegates: [], toolServers: [] });
    },
  };
  const env = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`AGENT_A${index}`, binding]));
  const names = new Set();
  for (let from = 0; from !== undefined; calls = 0) {
    const { members, next } = await readMembers(env, { id: "alice" }, from);
    for (const { name } of members) names.add(name);
    expect(calls).toBeLessThan(32);
    from = next;
  }
  expect(names.size).toBe(40);
});
