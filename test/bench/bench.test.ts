import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";

const bench = (...args) => promisify(execFile)(process.execPath, ["bench/index.ts", ...args]);

test("a group runs beside the baseline, and each row is held against its goal", async () => {
  const { results, failures } = JSON.parse((await bench("--quick", "--json", "--only", "sends")).stdout);
  expect(failures).toEqual([]);
  const [{ value, beside, ratio, goal, met }] = results;
  expect(value).toBeGreaterThan(0);
  expect(beside.name).toBe("baseline");
  expect({ ratio, goal, met }).toEqual({ ratio: value / beside.value, goal: ">= 2x", met: ratio >= 2 });
});

test("a group that does not exist is refused by name", async () => {
  await expect(bench("--only", "sends,sneds")).rejects.toMatchObject({
    code: 2,
    stderr: expect.stringContaining('no group named "sneds"'),
  });
});
