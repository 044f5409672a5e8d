import { defineAgent, type FileContent, type TaskContext } from "flotilla";
import { mcpServer } from "flotilla/mcp";
import { parallel } from "flotilla/orchestration";
import { toText } from "../workspace/text.ts";
import { describe, formatOf } from "./describe.ts";
import { mentionedIn } from "./mentions.ts";
import type { Source } from "./sources.ts";

const MAX_SOURCES = 20;
const workspace = mcpServer("workspace");

async function collect(task: TaskContext, { url, bytes, mediaType, path, name }: FileContent & Source) {
  if (url) {
    const { data } = await workspace.call(task, "web_fetch", { url, saveAs: path });
    return describe({ path, name, url }, formatOf(name.replace(/[?#].*/, ""), data.mediaType), data.text);
  }
  const format = formatOf(name, mediaType);
  const text = toText(bytes ?? new Uint8Array(), mediaType, name);
  await workspace.call(task, "write_file", { path, text });
  return describe({ path, name }, format, text);
}

const agent = defineAgent({
  name: "collector",
  description: "Gathers attached files and the pages behind URLs into the caller's workspace.",
  tags: ["research"],
  async run(task) {
    let wanted = mentionedIn(task.content);
    if (wanted.length === 0) wanted = mentionedIn(await task.ask("Which files or URLs should I use?"));
    if (wanted.length === 0 || wanted.length > MAX_SOURCES) {
      task.reject(`A brief takes 1 to ${MAX_SOURCES} files or URLs, and this has ${wanted.length}.`);
    }

    const items = wanted.map((file, i) => {
      return { ...file, path: `sources/${task.id}/${i + 1}`, name: file.name ?? file.url ?? `file ${i + 1}` };
    });
    const { results, failures } = await parallel(task, items, (item) => collect(task, item), { atLeast: 0 });
    const lost = failures.map(({ item: { path, name, url }, failure: { code, message, next } }) => {
      // A tool's own words already end in its advice.
      return { path, name, url, problem: code === "tool_error" ? message : `${message} ${next}` };
    });
    if (results.length === 0) task.reject(lost.map(({ name, problem }) => `${name}: ${problem}`).join("\n"));
    return { sources: [...results, ...lost] };
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
