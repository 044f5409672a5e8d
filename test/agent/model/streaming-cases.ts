// How each provider's tokens reach the caller. They run on the fleet of providers.test.ts.
import { expect, test } from "vitest";
import { FORMATS } from "../../../bench/model/formats.ts";
import { token } from "../../../bench/model/script.ts";

const TOKENS = Array.from({ length: 400 }, (_, index) => token(index));
const textsIn = ({ artifactUpdate }) =>
  artifactUpdate?.artifact.parts.map(({ text }) => text).filter(Boolean) ?? [];

/** `answerWith` has the model's next request answered with the response that it is given. */
export function streamingCases(agent, answerWith) {
  function ask(provider, chunks, type = "text/event-stream") {
    answerWith(new Response(ReadableStream.from(chunks), { headers: { "content-type": type } }));
    return agent.stream("Talk.", { metadata: { loop: "named", options: { model: `${provider}/mock` } } });
  }

  const cases = Object.entries(FORMATS).map(([provider, { turn }]) => ({ provider, turn }));

  test.each(cases)(
    "$provider: all that has come is sent on while the model pauses",
    async ({ provider, turn }) => {
      const { open, piece, close } = turn(false);
      const shown = Promise.withResolvers();
      const [early, late] = [TOKENS.slice(0, 300), TOKENS.slice(300)];
      async function* chunks() {
        yield Buffer.from([...open, ...early.map(piece)].join(""));
        await shown.promise;
        yield Buffer.from([...late.map(piece), ...close(TOKENS.join(""), TOKENS.length)].join(""));
      }
      const pieces = [];
      for await (const event of ask(provider, chunks())) {
        pieces.push(...textsIn(event));
        if (pieces.join("") === early.join("")) shown.resolve();
      }
      expect(pieces.join("")).toBe(TOKENS.join(""));
      expect(pieces[0]).toBe(TOKENS[0]);
      expect(pieces.length).toBeLessThan(TOKENS.length / 4);
    },
  );

  test.each(cases.flatMap((each) => ["text/event-stream", "text/plain"].map((type) => ({ ...each, type }))))(
    "$provider: as $type, events may be cut anywhere, even inside a character",
    async ({ provider, turn, type }) => {
      const { open, piece, close } = turn(false);
      const said = ["谢", "谢", " 🙂", "\n\n", "é"];
      const bytes = Buffer.from([...open, ...said.map(piece), ...close(said.join(""), 5)].join(""));
      const cuts = [...bytes.keys()].filter((at) => at % 97 === 0 || bytes[at] > 127);
      const chunks = cuts.map((at, index) => bytes.subarray(at, cuts[index + 1]));
      const events = await Array.fromAsync(ask(provider, chunks, type));
      expect(events.flatMap(textsIn).join("")).toBe(said.join(""));
    },
  );
}
