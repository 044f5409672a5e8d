import { startFleet, textOf } from "flotilla/testing";

const fleet = await startFleet();
try {
  const task = await fleet.agent("hello").send("Hello");
  console.log(textOf(task));
  if (task.status.state !== "TASK_STATE_COMPLETED") process.exitCode = 1;
} finally {
  await fleet.stop();
}
