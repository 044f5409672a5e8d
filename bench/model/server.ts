// The mock model, as a process of its own. Each event is a chunk of its own, as it is from a provider.
import { createServer, type ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { listenForParent } from "../child.ts";
import { FORMATS, type Turn } from "./formats.ts";
import { clockMs, readRequest, type Script, token } from "./script.ts";

function burst(response: ServerResponse, turn: Turn, pieces: string[]): void {
  const events = [...turn.open, ...pieces.map(turn.piece), ...turn.close(pieces.join(""), pieces.length)];
  for (const event of events) if (event) response.write(event);
  response.end();
}

/** Keeps to its timetable, so a reader that is slow falls behind. */
function pace(response: ServerResponse, turn: Turn, { tokens, gapMs }: Script): void {
  const start = clockMs();
  const sent: string[] = [];
  response.write(turn.open.join(""));
  const next = () => {
    const stamp = ` @${clockMs().toFixed(1)}`;
    response.write(turn.piece(stamp, sent.push(stamp) - 1));
    if (sent.length < tokens) setTimeout(next, Math.max(start + sent.length * gapMs - clockMs(), 0));
    else response.end(turn.close(sent.join(""), tokens).join(""));
  };
  next();
}

listenForParent(
  createServer(async (request, response) => {
    const format = Object.values(FORMATS).find(({ path }) => request.url?.includes(path));
    const { script, results } = readRequest(await text(request));
    if (!format || Number.isNaN(script.tokens))
      return response.writeHead(400).end("No format, or no script.");
    response.writeHead(200, { "content-type": "text/event-stream" });
    const calls = results < script.toolTurns;
    const turn = format.turn(calls);
    if (calls) burst(response, turn, ['{"', "order", '":"', "A", "-", `${1000 + results}`, '"}']);
    else if (script.gapMs > 0) pace(response, turn, script);
    else
      burst(
        response,
        turn,
        Array.from({ length: script.tokens }, (_, index) => token(index)),
      );
  }),
);
