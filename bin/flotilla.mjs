#!/usr/bin/env node
import { ensureNode } from "./node.mjs";

await ensureNode();
await import("./strip-types.mjs");
const { main } = await import("../src/cli/main.ts");
process.exitCode = await main(process.argv.slice(2));
