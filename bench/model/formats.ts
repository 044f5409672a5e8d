// A turn as each provider streams it, with the fields that change from one event to the next.
import { randomUUID } from "node:crypto";
import { TOOL } from "./script.ts";

/** `piece` gives the event for one token, of text or of a call's arguments. `whole` is all of them joined. */
export interface Turn {
  open: string[];
  piece(text: string, index: number): string;
  close(whole: string, tokens: number): string[];
}

const INPUT_TOKENS = 120;

const data = (event: object) => `data: ${JSON.stringify(event)}\n\n`;
const named = (event: { type: string; [field: string]: unknown }) => `event: ${event.type}\n${data(event)}`;
const padding = (index: number) => "q7Rk2VxZp9LmT4w".slice(index % 13);

function chatCompletions(calls: boolean): Turn {
  const id = randomUUID();
  const head = { id: `chatcmpl-${id}`, object: "chat.completion.chunk", created: 1798900000, model: "mock" };
  const chunk = (delta: object, index = 0, finish_reason: string | null = null) =>
    data({
      ...head,
      choices: [{ index: 0, delta, logprobs: null, finish_reason }],
      obfuscation: padding(index),
    });
  const call = { index: 0, id: `call_${id}`, type: "function", function: { name: TOOL.name, arguments: "" } };
  return {
    open: [
      chunk({ role: "assistant", ...(calls ? { content: null, tool_calls: [call] } : { content: "" }) }),
    ],
    piece: (text, index) =>
      chunk(calls ? { tool_calls: [{ index: 0, function: { arguments: text } }] } : { content: text }, index),
    close: (_, tokens) => [
      chunk({}, 0, calls ? "tool_calls" : "stop"),
      data({
        ...head,
        choices: [],
        usage: {
          prompt_tokens: INPUT_TOKENS,
          completion_tokens: tokens,
          total_tokens: INPUT_TOKENS + tokens,
        },
      }),
      "data: [DONE]\n\n",
    ],
  };
}

function responses(calls: boolean): Turn {
  const id = randomUUID();
  let sequence = 0;
  const event = (type: string, fields: object) =>
    named({ type: `response.${type}`, sequence_number: sequence++, ...fields });
  const response = {
    id: `resp_${id}`,
    object: "response",
    created_at: 1798900000,
    model: "mock",
    output: [],
  };
  const place = { item_id: `item_${id}`, output_index: 0, ...(!calls && { content_index: 0 }) };
  const item = (status: string, text: string) => ({
    id: place.item_id,
    status,
    ...(calls
      ? { type: "function_call", call_id: `call_${id}`, name: TOOL.name, arguments: text }
      : {
          type: "message",
          role: "assistant",
          content: text ? [{ type: "output_text", text, annotations: [] }] : [],
        }),
  });
  const kind = calls ? "function_call_arguments" : "output_text";
  return {
    open: [
      event("created", { response: { ...response, status: "in_progress" } }),
      event("output_item.added", { output_index: 0, item: item("in_progress", "") }),
    ],
    piece: (delta, index) =>
      event(`${kind}.delta`, {
        ...place,
        delta,
        ...(!calls && { logprobs: [] }),
        obfuscation: padding(index),
      }),
    close: (whole, tokens) => [
      event(`${kind}.done`, { ...place, [calls ? "arguments" : "text"]: whole }),
      event("output_item.done", { output_index: 0, item: item("completed", whole) }),
      event("completed", {
        response: {
          ...response,
          status: "completed",
          output: [item("completed", whole)],
          usage: { input_tokens: INPUT_TOKENS, output_tokens: tokens },
        },
      }),
    ],
  };
}

function messages(calls: boolean): Turn {
  const id = randomUUID();
  const usage = { input_tokens: INPUT_TOKENS, output_tokens: 1 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "mock", content: [], usage };
  const content_block = calls
    ? { type: "tool_use", id: `toolu_${id}`, name: TOOL.name, input: {} }
    : { type: "text", text: "" };
  return {
    open: [
      named({ type: "message_start", message }),
      named({ type: "content_block_start", index: 0, content_block }),
      named({ type: "ping" }),
    ],
    piece: (text) =>
      named({
        type: "content_block_delta",
        index: 0,
        delta: calls ? { type: "input_json_delta", partial_json: text } : { type: "text_delta", text },
      }),
    close: (_, tokens) => [
      named({ type: "content_block_stop", index: 0 }),
      named({
        type: "message_delta",
        delta: { stop_reason: calls ? "tool_use" : "end_turn", stop_sequence: null },
        usage: { output_tokens: tokens },
      }),
      named({ type: "message_stop" }),
    ],
  };
}

/** A call comes whole, in the last event. */
function generateContent(calls: boolean): Turn {
  const responseId = randomUUID();
  const chunk = (part: object, tokens: number, finishReason?: string) =>
    data({
      candidates: [{ content: { parts: [part], role: "model" }, finishReason, index: 0 }],
      usageMetadata: {
        promptTokenCount: INPUT_TOKENS,
        candidatesTokenCount: tokens,
        totalTokenCount: INPUT_TOKENS + tokens,
      },
      modelVersion: "mock",
      responseId,
    });
  return {
    open: [],
    piece: (text, index) => (calls ? "" : chunk({ text }, index + 1)),
    close: (whole, tokens) => [
      chunk(
        calls ? { functionCall: { name: TOOL.name, args: JSON.parse(whole) } } : { text: "" },
        tokens,
        "STOP",
      ),
    ],
  };
}

/** By the provider's name in `MODEL`, with what its requests have in their path. */
export const FORMATS = {
  "openai-compatible": { path: "/chat/completions", turn: chatCompletions },
  openai: { path: "/responses", turn: responses },
  anthropic: { path: "/messages", turn: messages },
  google: { path: ":streamGenerateContent", turn: generateContent },
};
