import { Buffer } from "node:buffer";
import { digest } from "../../base/core/hash.ts";
import { toJson } from "../../base/core/json.ts";
import { limitExceeded } from "../../base/core/limits.ts";
import { DAY } from "../../base/core/time.ts";
import { kernelOf } from "../../kernel/run/internal.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { askBoard, forgetOnEnd } from "./board/client.ts";
import type { Section, SectionHead } from "./board/operations.ts";
import { finiteNumber, shortName, wholeNumber } from "./checks.ts";
import { withLock } from "./lock.ts";

const SECTION_BYTES = 1_000_000;
const TREE_BOARD_MS = 30 * DAY;

export interface WriteOptions {
  /** Above the priority that the section was written at, this takes it from its owner; 0 by default. */
  priority?: number;
  /** Hands the section to another agent, or with `*` opens it to all. The writer by default. */
  owner?: string;
}

export interface Blackboard {
  list(): Promise<SectionHead[]>;
  read<T = unknown>(section: string): Promise<Section<T>>;
  /** `version` is the one that was read; 0, the default, is for a new section. */
  write(section: string, value: unknown, options?: WriteOptions & { version?: number }): Promise<SectionHead>;
  /** Reads, changes and writes, taking turns with other updates. */
  update<T>(
    section: string,
    change: (value: T | undefined) => T,
    options?: WriteOptions,
  ): Promise<Section<T>>;
}

/** Shared by the tasks of one tree or, given a name, by all of the caller's tasks. */
export function blackboard(task: TaskContext, name?: string): Blackboard {
  if (name !== undefined) shortName("blackboard", name);
  // Strangers share one caller id, so for them a name reaches no further than the tree.
  const tree = name === undefined || task.caller.stranger ? kernelOf(task).rootId : undefined;
  const board = JSON.stringify({ tree, name });

  const read = async <T>(section: string) => {
    const params = { board, name: shortName("section", section) };
    return kernelOf(task).step(
      "read section",
      async () => (await askBoard(task, "Read", params)) as Section<T>,
      {
        input: params,
      },
    );
  };

  const write: Blackboard["write"] = async (section, value, { version = 0, priority = 0, owner } = {}) => {
    const json = JSON.stringify(toJson(value, `The section "${section}"`) ?? null);
    if (Buffer.byteLength(json) > SECTION_BYTES) {
      throw limitExceeded(
        "The section",
        `${SECTION_BYTES} bytes`,
        "Split it, or store a reference to the data.",
      );
    }
    const params = {
      board,
      name: shortName("section", section),
      version: wholeNumber("version", version, 0),
      priority: finiteNumber("priority", priority),
      ttlMs: tree === undefined ? undefined : TREE_BOARD_MS,
      owner,
      json,
    };
    return kernelOf(task).step(
      "write section",
      (step) => {
        forgetOnEnd(task, step);
        return askBoard(task, "Write", { ...params, id: step.idempotencyKey, from: step.context.parent });
      },
      { input: [board, section, version] },
    );
  };

  return {
    read,
    write,
    list: () =>
      kernelOf(task).step("list sections", () => askBoard(task, "List", { board }), { input: board }),
    // The lock spares many updaters from retrying against each other; the version check is what keeps writes.
    update: <T>(section: string, change: (value: T | undefined) => T, options: WriteOptions = {}) =>
      withLock(
        task,
        `section ${digest(board + section)}`,
        async () => {
          const { value: before, version } = await read<T>(section);
          const value = change(before);
          return { ...(await write(section, value, { ...options, version })), value };
        },
        { priority: options.priority },
      ),
  };
}
