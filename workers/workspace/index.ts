import { FlotillaError, guardedFetch } from "flotilla";
import { defineToolServer, tool } from "flotilla/tools";
import * as z from "zod";
import { filesOf, MAX_BYTES } from "./files.ts";
import { toText } from "./text.ts";

const PREVIEW_CHARACTERS = 20_000;
const path = z.string().min(1).max(200).describe("Such as notes/plan.md");

const server = defineToolServer({
  name: "workspace",
  description: "Text files that are private to each caller, and pages from the web as Markdown.",
  tools: {
    write_file: tool({
      description: "Saves text, in place of any file at that path.",
      input: z.object({ path, text: z.string() }),
      annotations: { idempotentHint: true },
      run: ({ path, text }, call) => filesOf(call).write(path, text),
    }),

    read_file: tool({
      description: "Gives a file's text.",
      input: z.object({ path }),
      annotations: { readOnlyHint: true },
      run: ({ path }, call) => filesOf(call).read(path),
    }),

    list_files: tool({
      description: "Lists files by path. If there are more, ask again for those after the last.",
      input: z.object({ prefix: z.string().max(200).default(""), after: path.optional() }),
      annotations: { readOnlyHint: true },
      run: ({ prefix, after }, call) => filesOf(call).list(prefix, after),
    }),

    delete_file: tool({
      description: "Deletes a file for good.",
      input: z.object({ path }),
      annotations: { destructiveHint: true, idempotentHint: true },
      run: ({ path }, call) => filesOf(call).delete(path),
    }),

    web_fetch: tool({
      description:
        "Fetches a public URL. A page's main text comes back as Markdown, and other text as it is.",
      input: z.object({
        url: z.string(),
        saveAs: path.optional().describe(`Saves all of it there, and gives ${PREVIEW_CHARACTERS} characters`),
      }),
      annotations: { idempotentHint: true, openWorldHint: true },
      async run({ url, saveAs }, call) {
        const response = await guardedFetch(call.env, url, { signal: call.signal }, { maxBytes: MAX_BYTES });
        const declared = response.headers.get("content-type") ?? "";
        const type = declared.replace(/\s*;.*/, "").toLowerCase();
        if (!response.ok || /^(image|audio|video|font)\/|pdf|zip|officedocument/.test(type)) {
          await response.body?.cancel();
          const problem = response.ok ? `is ${type}, not text` : `answered ${response.status}`;
          throw new FlotillaError("fetch_failed", `The URL ${problem}.`, "Check the address.");
        }
        const text = toText(await response.bytes(), declared);
        if (saveAs) await filesOf(call).write(saveAs, text);
        return {
          mediaType: type.includes("html") ? "text/markdown" : type,
          text: saveAs ? text.slice(0, PREVIEW_CHARACTERS) : text,
        };
      },
    }),
  },
});

export default server.worker;
export const { Fleet } = server;
