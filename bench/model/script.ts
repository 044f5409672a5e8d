// What the mock model is asked to do. A prompt states it, so every side and every format is served alike.

export interface Script {
  /** Turns that each call the tool once, before the answer. */
  toolTurns: number;
  tokens: number;
  /** Between tokens. With none they come in a burst. A paced token is the time at which it was sent. */
  gapMs: number;
}

export const INSTRUCTIONS = "You answer questions about orders. Look each order up before you answer.";

export const TOOL = { name: "look_up", description: "Gives the status of an order." };

export function lookUp({ order }: { order: string }) {
  return { order, status: "shipped", carrier: "Postal", eta: "2027-01-09" };
}

export function promptFor({ toolTurns, tokens, gapMs }: Script): string {
  return `Check ${toolTurns} orders, and answer in ${tokens} tokens that are ${gapMs} ms apart.`;
}

/** The script in a request's body, in any format, and how many of its tool's results that body has. */
export function readRequest(body: string): { script: Script; results: number } {
  const [, toolTurns, tokens, gapMs] =
    /Check (\d+) orders, and answer in (\d+) tokens that are (\d+)/.exec(body) ?? [];
  const script = { toolTurns: Number(toolTurns), tokens: Number(tokens), gapMs: Number(gapMs) };
  return { script, results: body.split("Postal").length - 1 };
}

const WORDS =
  `Your| parcel| left| our| ware|house| on| Monday|,| and| the| carrier| calls| it| "|on| time|".|\n\n|It|’s| due| by| the| |9|th| —| 谢谢|!| `.split(
    "|",
  );

export function token(index: number): string {
  return WORDS[index % WORDS.length] as string;
}

export function answerOf({ tokens }: Script): string {
  return Array.from({ length: tokens }, (_, index) => token(index)).join("");
}

/** Milliseconds on a clock that all processes of the machine share. */
export function clockMs(): number {
  return Number(process.hrtime.bigint() / 1000n) / 1000;
}
