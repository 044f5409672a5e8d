#!/usr/bin/env node
import { ensureNode } from "./node.mjs";

await ensureNode();
await import("./cli.mjs").then(({ runCli }) => runCli(process.argv.slice(2)));
