import { Artifact, Part, TaskState } from "@a2a-js/sdk";
import { AgentEvent, type AgentExecutor } from "@a2a-js/sdk/server";

const status = (state: TaskState) => ({ state, message: undefined, timestamp: new Date().toISOString() });

/** The probe's `stream N [MS]`, `sleep MS` and echo. */
export const executor: AgentExecutor = {
  async execute({ taskId, contextId, userMessage }, bus) {
    const update = { taskId, contextId, metadata: undefined };
    const artifact = Artifact.fromJSON({ artifactId: crypto.randomUUID() });
    const emit = (parts: Part[], append = false, lastChunk = true) =>
      bus.publish(
        AgentEvent.artifactUpdate({ ...update, artifact: { ...artifact, parts }, append, lastChunk }),
      );
    const enter = (state: TaskState) =>
      bus.publish(AgentEvent.statusUpdate({ ...update, status: status(state) }));

    const submitted = status(TaskState.TASK_STATE_SUBMITTED);
    const task = { id: taskId, contextId, status: submitted, artifacts: [], history: [userMessage] };
    bus.publish(AgentEvent.task({ ...task, metadata: undefined }));
    enter(TaskState.TASK_STATE_WORKING);

    const content = userMessage.parts[0]?.content;
    const text = content?.$case === "text" ? content.value : "";
    const [, command, count, pauseMs] = /^(stream|sleep) (\d+)(?: (\d+))?$/.exec(text) ?? [];
    if (command === "stream") {
      for (let i = 0; i < Number(count); i++) {
        if (i > 0 && pauseMs) await scheduler.wait(Number(pauseMs));
        emit([Part.fromJSON({ text: `token${i} ` })], i > 0, i === Number(count) - 1);
      }
    } else if (command === "sleep") {
      await scheduler.wait(Number(count));
      emit([Part.fromJSON({ text: "woke" })]);
    } else {
      emit(userMessage.parts);
    }
    enter(TaskState.TASK_STATE_COMPLETED);
    bus.finished();
  },

  async cancelTask(taskId, bus) {
    const canceled = status(TaskState.TASK_STATE_CANCELED);
    bus.publish(AgentEvent.statusUpdate({ taskId, contextId: "", status: canceled, metadata: undefined }));
    bus.finished();
  },
};
