import type { ListTasksRequest } from "../../../../base/protocol/types.ts";
import { call } from "./a2a.ts";
import { type AgentTask, fromEach, newestFirst } from "./fleet.ts";

export const PAGE_SIZE = 25;

export interface TaskPage {
  items: AgentTask[];
  total: number;
  more: boolean;
  problems: string[];
}

/** Several agents' lists as one. A page costs at most a page from each, however many tasks are stored. */
export class TaskPages {
  readonly #filter: ListTasksRequest;
  readonly #lists: Map<string, { unshown: AgentTask[]; total: number; token?: string }>;
  readonly #pages: Promise<TaskPage>[] = [];

  constructor(agents: string[], filter: ListTasksRequest) {
    this.#filter = { ...filter, pageSize: PAGE_SIZE, historyLength: 0 };
    this.#lists = new Map(agents.map((name) => [name, { unshown: [], total: 0 }]));
  }

  page(index: number): Promise<TaskPage> {
    this.#pages[index] ??= index === 0 ? this.#next() : this.page(index - 1).then(() => this.#next());
    return this.#pages[index];
  }

  async #next(): Promise<TaskPage> {
    const agents = [...this.#lists.keys()].map((name) => ({ name }));
    const { items: found, problems } = await fromEach(agents, (agent) => this.#fill(agent));
    const items = found.sort(newestFirst).slice(0, PAGE_SIZE);
    const lists = [...this.#lists.values()];
    for (const list of lists) list.unshown = list.unshown.filter((item) => !items.includes(item));
    return {
      items,
      problems,
      total: lists.reduce((sum, { total }) => sum + total, 0),
      more: lists.some(({ unshown, token }) => unshown.length > 0 || token),
    };
  }

  async #fill(agent: string): Promise<AgentTask[]> {
    const list = this.#lists.get(agent);
    while (list && list.unshown.length < PAGE_SIZE && list.token !== "") {
      const page = await call(agent, "ListTasks", { ...this.#filter, pageToken: list.token });
      list.unshown.push(...page.tasks.map((task) => ({ agent, task })));
      Object.assign(list, { token: page.nextPageToken, total: page.totalSize });
    }
    return list?.unshown ?? [];
  }
}
