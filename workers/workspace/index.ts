import { FlotillaError, guardedFetch } from "flotilla";
import { type Call, defineToolServer, tool } from "flotilla/tools";
import * as z from "zod";
import { checkBytes, MAX_BYTES, toText } from "./text.ts";

const PREVIEW_CHARACTERS = 20_000;
const path = z.string().min(1).max(200).describe("Such as notes/plan.md");

/** R2 keys are flat and a caller's prefix has a single slash, so no path leads to another's files. */
const keyOf = ({ caller }: Call, path: string) => `${encodeURIComponent(caller.id)}/${path}`;

async function write(call: Call, path: string, text: string) {
  const bytes = new TextEncoder().encode(text);
  checkBytes(bytes);
  await call.env.FILES.put(keyOf(call, path), bytes);
  return { path, bytes: bytes.length };
}

const server = defineToolServer({
  name: "workspace",
  description: "Text files that are private to each caller, and pages from the web as Markdown.",
  tools: {
    write_file: tool({
      description: "Saves text, in place of any file at that path.",
      input: z.object({ path, text: z.string() }),
      annotations: { idempotentHint: true },
      run: ({ path, text }, call) => write(call, path, text),
    }),

    read_file: tool({
      description: "Gives a file's text.",
      input: z.object({ path }),
      annotations: { readOnlyHint: true },
      async run({ path }, call) {
        const object = await call.env.FILES.get(keyOf(call, path));
        if (object) return object.text();
        throw new FlotillaError("not_found", `There is no file "${path}".`, "Look for it with list_files.");
      },
    }),

    list_files: tool({
      description: "Lists files by path. If there are more, ask again for those after the last.",
      input: z.object({ prefix: z.string().max(200).default(""), after: path.optional() }),
      annotations: { readOnlyHint: true },
      async run({ prefix, after }, call) {
        const home = keyOf(call, "");
        const page = await call.env.FILES.list({ prefix: home + prefix, startAfter: after && home + after });
        const files = page.objects.map(({ key, size }) => ({ path: key.slice(home.length), bytes: size }));
        return { files, more: page.truncated };
      },
    }),

    delete_file: tool({
      description: "Deletes a file for good.",
      input: z.object({ path }),
      annotations: { destructiveHint: true, idempotentHint: true },
      run: ({ path }, call) => call.env.FILES.delete(keyOf(call, path)),
    }),

    web_fetch: tool({
      description: "Fetches a public URL. Gives a page's main text as Markdown, and other text as it is.",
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
        if (saveAs) await write(call, saveAs, text);
        const mediaType = type.includes("html") ? "text/markdown" : type;
        return { mediaType, text: saveAs ? text.slice(0, PREVIEW_CHARACTERS) : text };
      },
    }),
  },
});

export default server.worker;
export const { Fleet } = server;
