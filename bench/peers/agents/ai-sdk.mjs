// The tool loop on the bare AI SDK, on Node. It checks no key and stores nothing.
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { listenForParent } from "../../child.ts";
import { answer } from "./stream-text.mjs";

listenForParent(
  createServer(async (request, response) => {
    const { prompt } = await json(request);
    answer(process.env.MODEL_BASE_URL, { prompt }).pipeTextStreamToResponse(response);
  }),
);
