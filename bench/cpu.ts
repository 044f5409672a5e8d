import { existsSync, readdirSync, readFileSync } from "node:fs";

/** Only Linux tells one process how much CPU another has used, to the microsecond. */
export const CAN_READ_CPU = existsSync("/proc/self/schedstat");

const ofThreads = (process: string, file: string) =>
  readdirSync(`/proc/${process}/task`).map((id) =>
    readFileSync(`/proc/${process}/task/${id}/${file}`, "utf8"),
  );

/** The CPU that the workerd processes which this one started use while `work` runs, in microseconds. */
export async function workerdMicros(work: () => Promise<unknown>): Promise<number> {
  const children = ofThreads("self", "children").join(" ").match(/\d+/g) ?? [];
  const runtimes = children.filter((id) => readFileSync(`/proc/${id}/comm`, "utf8").startsWith("workerd"));
  const nanos = () =>
    runtimes
      .flatMap((id) => ofThreads(id, "schedstat"))
      .reduce((sum, line) => sum + Number.parseInt(line, 10), 0);
  const before = nanos();
  await work();
  return (nanos() - before) / 1000;
}
