import { globSync, statSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import pLimit from "p-limit";
import type { Env } from "../../base/core/env.ts";
import { pricesOf } from "../../hub/index/prices.ts";
import { count } from "../../kernel/trace/format.ts";
import { checkUnwanted } from "../evals/names.ts";
import { isSameCase, type Report, readBaseline, reportCase } from "../evals/report.ts";
import { occursIn } from "../evals/score.ts";
import { type LoadedCase, loadCases, MOST_REPEATS } from "../evals/suite.ts";
import { writeText } from "../project/files.ts";
import { findRoot } from "../project/project.ts";
import { readSettings } from "../project/settings.ts";
import { TARGET_OPTIONS } from "./client/target.ts";
import { clientCommand, note, printJson } from "./client/terminal.ts";
import { usageError } from "./command.ts";
import { addCase } from "./eval/add-case.ts";
import { reachFleet, startOwnFleet } from "./eval/fleet.ts";
import { printReport, progress } from "./eval/print.ts";
import { runTrial } from "./eval/trial.ts";

const usage = `flotilla eval [file or folder ...] [options]
flotilla eval --from TASK [file.eval.yaml] [--url URL] [--key KEY]

Runs cases through the project's fleet, started with empty storage, and scores them. By default they
are the *.eval.ts and *.eval.yaml files under evals/. docs/evals.md has their form.

  --only TEXT       Only the cases with this in their name
  --repeat N        Run each case N times
  --concurrency N   Runs at once (4)
  --judge MODEL     The judge, as provider/model (MODEL)
  --save FILE       Keep the results as JSON
  --baseline FILE   Compare with saved results, and fail only for what is worse or new
  --tolerance N     The share of a case's runs by which it may fall short, such as 0.2 (0)
  --max-growth N    Also fail if a case's tokens or cost are over the baseline's by this share
  --json            Print the results as JSON
  --url URL         Use the fleet that runs at this hub. Its tools act for real
  --key KEY         For that fleet (FLOTILLA_KEY, or on this machine the first in .dev.vars)
  --staff-key KEY   Reads traces and decides approvals there (FLOTILLA_STAFF_KEY, or the same key)
  --from TASK       Add a running fleet's task, masked, to the cases (evals/real.eval.yaml)

Exit codes: 0 no case is failing; 1 one is, or could not be scored; 2 wrong arguments.`;

const text = { type: "string" } as const;
const OPTIONS = {
  ...TARGET_OPTIONS,
  only: text,
  repeat: text,
  concurrency: text,
  judge: text,
  save: text,
  baseline: text,
  tolerance: text,
  "max-growth": text,
  "staff-key": text,
  from: text,
} as const;

const parse = (args: string[]) => parseArgs({ args, options: OPTIONS, allowPositionals: true });
type Flags = ReturnType<typeof parse>["values"];

const NUMBERS = {
  repeat: [
    `a whole number from 1 to ${MOST_REPEATS}`,
    (n) => Number.isInteger(n) && n >= 1 && n <= MOST_REPEATS,
  ],
  concurrency: ["a whole number from 1", (n) => Number.isInteger(n) && n >= 1],
  tolerance: ["a share from 0 to below 1, such as 0.2", (n) => n >= 0 && n < 1],
  "max-growth": ["a share from 0, such as 0.25", (n) => n >= 0 && n < Infinity],
} satisfies Record<string, [string, (n: number) => boolean]>;

function numberOf(flags: Flags, name: keyof typeof NUMBERS): number | undefined {
  const [typed, [what, isValid]] = [flags[name], NUMBERS[name]];
  if (typed === undefined) return undefined;
  if (isValid(Number(typed))) return Number(typed);
  throw usageError(`--${name} takes ${what}, not "${typed}".`);
}

function filesOf(path: string): string[] {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isFile()) return [path];
  const files = found ? globSync("**/*.eval.{ts,js,yaml,yml,json}", { cwd: path }) : [];
  if (files.length === 0) throw usageError(`There is no file of cases at ${path}.`);
  return files.sort().map((file) => join(path, file));
}

async function chooseCases(root: string, paths: string[], flags: Flags): Promise<LoadedCase[]> {
  const repeat = numberOf(flags, "repeat");
  const files = (paths.length > 0 ? paths : [join(root, "evals")]).flatMap(filesOf);
  const loaded = (await Promise.all(files.map((file) => loadCases(root, file)))).flat();
  const chosen = loaded.filter(
    (each, index) =>
      loaded.findIndex((other) => isSameCase(each, other)) === index && occursIn(each.name, flags.only ?? ""),
  );
  if (chosen.length === 0) throw usageError(`No case has "${flags.only}" in its name.`);
  const unchecked = checkUnwanted(root, loaded, chosen);
  if (unchecked.length > 0)
    note(`Warning: these names are outside the project, so check their spelling: ${unchecked.join(", ")}.`);
  return chosen.map((each) => ({ ...each, repeat: repeat ?? each.repeat }));
}

async function evaluate(root: string, paths: string[], flags: Flags): Promise<number> {
  const concurrency = numberOf(flags, "concurrency") ?? 4;
  const thresholds = {
    tolerance: numberOf(flags, "tolerance") ?? 0,
    maxGrowth: numberOf(flags, "max-growth"),
  };
  if (thresholds.maxGrowth !== undefined && !flags.baseline)
    throw usageError("--max-growth needs --baseline.");
  if (!flags.url && (flags.key || flags["staff-key"]))
    throw usageError("A key is for the fleet that --url names.");
  const baseline = flags.baseline ? readBaseline(flags.baseline) : [];
  const cases = await chooseCases(root, paths, flags);

  const settings = readSettings(root) as unknown as Env;
  const prices = pricesOf(settings) ?? new Map();
  const needsJudge = cases.some(({ turns }) => turns.some(({ expect }) => expect?.judge));
  const judge = needsJudge
    ? await (await import("../evals/judge.ts")).openJudge(settings, flags.judge)
    : undefined;

  const total = cases.reduce((sum, { repeat }) => sum + repeat, 0);
  note(`${count(cases.length, "case")}, ${count(total, "run")}, on ${flags.url ?? "a new local fleet"}`);
  const staff = { url: flags.url, key: flags["staff-key"] ?? (process.env.FLOTILLA_STAFF_KEY || flags.key) };
  const fleet = await (flags.url ? reachFleet(flags, staff, cases) : startOwnFleet(root, cases));
  const harness = { fleet, prices, judge, playing: pLimit(concurrency), scoring: pLimit(concurrency) };
  const [startedAt, show] = [new Date().toISOString(), progress(total)];
  const results = cases.map(async (each) => {
    const trials = Array.from({ length: each.repeat }, async (_, run) => {
      const trial = await runTrial(harness, each, run);
      show(each.name, trial);
      return trial;
    });
    return reportCase(each, await Promise.all(trials), baseline, thresholds);
  });
  const report: Report = { version: 1, startedAt, cases: await Promise.all(results).finally(fleet.stop) };

  note("");
  if (flags.json) printJson(report);
  else printReport(report.cases, flags.baseline !== undefined);
  const notRun = baseline.filter((saved) => !cases.some((each) => isSameCase(each, saved)));
  if (notRun.length > 0) note(`${count(notRun.length, "case")} of the baseline did not run.`);
  if (flags.save) save(flags.save, report);
  return report.cases.some(({ problems }) => problems.length > 0) ? 1 : 0;
}

/** As a baseline, a run that an outage spoilt would excuse every later failure. */
function save(path: string, report: Report): void {
  const isSpoilt = report.cases.some(({ trials }) => trials.some(({ error }) => error !== undefined));
  if (!isSpoilt) writeText(path, `${JSON.stringify(report, null, 2)}\n`);
  note(isSpoilt ? `${path} was not written, since some runs could not be scored.` : `Saved ${path}`);
}

async function run(args: string[]): Promise<number> {
  const { values: flags, positionals } = parse(args);
  // An empty variable in a script must not turn a comparison off.
  const blank = Object.entries(flags).find(([, value]) => String(value).trim() === "");
  if (blank) throw usageError(`--${blank[0]} is empty.`);
  const root = findRoot();
  if (!flags.from) return evaluate(root, positionals, flags);
  const stray = Object.keys(flags).find((name) => !["from", "url", "key"].includes(name));
  if (stray || positionals.length > 1) throw usageError("--from takes only --url, --key and one file.");
  await addCase(flags.from, positionals[0] ?? join(root, "evals", "real.eval.yaml"), flags);
  return 0;
}

export const command = clientCommand({ usage, run });
