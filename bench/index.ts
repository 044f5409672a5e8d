// `npm run bench`. Exits non-zero if an answer was wrong. A goal that is missed is reported, and is no failure.

import { availableParallelism, cpus } from "node:os";
import { parseArgs } from "node:util";
import { calls } from "./groups/calls.ts";
import { chat } from "./groups/chat.ts";
import { cli } from "./groups/cli.ts";
import { cold } from "./groups/cold.ts";
import { crowd } from "./groups/crowd.ts";
import { delegation } from "./groups/delegation.ts";
import { files } from "./groups/files.ts";
import { history } from "./groups/history.ts";
import { hub } from "./groups/hub.ts";
import { knowledge, relevance } from "./groups/knowledge.ts";
import { loop, loopRows } from "./groups/loop.ts";
import { mcp } from "./groups/mcp.ts";
import { model } from "./groups/model.ts";
import { indexing, search } from "./groups/operators.ts";
import { plans } from "./groups/plans.ts";
import { rows } from "./groups/rows.ts";
import { sends } from "./groups/sends.ts";
import { staff } from "./groups/staff.ts";
import { steps, waking } from "./groups/steps.ts";
import { stored } from "./groups/stored.ts";
import { streams } from "./groups/streams.ts";
import { pace, tokens } from "./groups/tokens.ts";
import { tools } from "./groups/tools.ts";
import { traces } from "./groups/traces.ts";
import { ways } from "./groups/ways.ts";
import { webhooks } from "./groups/webhooks.ts";
import { format, type Group, HEADING, judge, type Result } from "./results.ts";
import { serve } from "./serve.ts";

const GROUPS: Record<string, Group> = {
  loop,
  "loop-rows": loopRows,
  tokens,
  pace,
  sends,
  streams,
  rows,
  cold,
  steps,
  waking,
  delegation,
  plans,
  hub,
  files,
  webhooks,
  ways,
  model,
  tools,
  mcp,
  calls,
  chat,
  history,
  traces,
  cli,
  crowd,
  stored,
  indexing,
  search,
  staff,
  knowledge,
  relevance,
};

const USAGE = `Usage: npm run bench -- [options]

  --only NAME[,NAME]  Run only these groups: ${Object.keys(GROUPS).join(", ")}
  --quick             Small sizes, to see that it works. The figures mean little
  --json              Print the results as JSON
  --serve [--port N]  Measure nothing: serve the probe on N (8787) and the baseline on N+1`;

const OPTIONS = {
  only: { type: "string" },
  quick: { type: "boolean", default: false },
  json: { type: "boolean", default: false },
  serve: { type: "boolean", default: false },
  port: { type: "string", default: "8787" },
  help: { type: "boolean", short: "h" },
} as const;

function refuse(problem: string): never {
  console.error(`${problem}\n\n${USAGE}`);
  process.exit(2);
}

function readOptions() {
  try {
    return parseArgs({ options: OPTIONS }).values;
  } catch (error) {
    refuse((error as Error).message);
  }
}

async function measure(names: string[], { quick, json }: { quick: boolean; json: boolean }): Promise<void> {
  const machine = `${availableParallelism()} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`;
  const print = json ? () => {} : console.log;
  const results: Result[] = [];
  const failures: { group: string; error: string }[] = [];
  print(`${machine}${quick ? ", quick sizes" : ""}\n\n${HEADING}`);
  for (const group of names) {
    print(group);
    try {
      for await (const row of GROUPS[group]?.({ size: (full, small) => (quick ? small : full) }) ?? []) {
        const result = judge(group, row);
        results.push(result);
        print(format(result));
      }
    } catch (error) {
      console.error(`${group} failed:`, error);
      failures.push({ group, error: String(error) });
      process.exitCode = 1;
    }
  }
  const [met, missed] = [true, false].map((value) => results.filter((result) => result.met === value).length);
  const seconds = Math.round(process.uptime());
  print(`\nGoals met: ${met}. Missed: ${missed}. Groups that failed: ${failures.length}. Took ${seconds} s.`);
  if (json) console.log(JSON.stringify({ machine, quick, seconds, results, failures }, null, 2));
}

const options = readOptions();
const names = options.only?.split(",").map((name) => name.trim().toLowerCase()) ?? Object.keys(GROUPS);
const unknown = names.find((name) => !Object.hasOwn(GROUPS, name));
const port = Number(options.port);
if (unknown !== undefined) refuse(`There is no group named "${unknown}".`);
if (!Number.isInteger(port) || port < 1 || port > 65534) refuse("--port takes a number from 1 to 65534.");

if (options.help) console.log(USAGE);
else if (options.serve) await serve(port);
else await measure(names, options);
