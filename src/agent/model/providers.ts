import type { LanguageModelV4 } from "@ai-sdk/provider";
import { type LanguageModel, wrapLanguageModel } from "ai";
import { is, isFunction } from "../../base/core/definitions.ts";
import { type Env, setting } from "../../base/core/env.ts";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { currentBranch } from "../../kernel/run/branch.ts";
import { compatibleFetch } from "./compatible-fetch.ts";
import { openOnBinding } from "./workers-ai.ts";

/** `provider/model`, an AI SDK model object, or a function that picks one from the Worker's settings. */
export type ModelChoice = LanguageModel | ((env: Env) => LanguageModel | undefined);

export const modelChoice = is(
  '"provider/model", an AI SDK model or a function',
  (value) => typeof value === "string" || isFunction(value) || isFunction(Object(value).doStream),
);

export interface ModelOptions {
  /** The `MODEL` setting by default. */
  model?: ModelChoice;
  /** Takes over when `model` fails; the `MODEL_FALLBACK` setting by default. */
  fallback?: ModelChoice;
}

interface Connection {
  apiKey?: string;
  baseURL: string;
  binding: Ai;
  gateway?: string;
}

interface Provider {
  needs: "API_KEY" | "BASE_URL" | "AI";
  baseURL?: string;
  open(id: string, connection: Connection): Promise<LanguageModelV4>;
}

const cloudflare: Provider = { needs: "AI", open: openOnBinding };

// Imported when first used, so that start-up pays for none of them.
const PROVIDERS: Record<string, Provider> = {
  openai: {
    needs: "API_KEY",
    baseURL: "https://api.openai.com/v1",
    open: async (id, { apiKey, baseURL }) =>
      (await import("./packages/openai.ts")).createOpenAI({ apiKey, baseURL })(id),
  },
  anthropic: {
    needs: "API_KEY",
    baseURL: "https://api.anthropic.com/v1",
    open: async (id, { apiKey, baseURL }) =>
      (await import("./packages/anthropic.ts")).createAnthropic({ apiKey, baseURL })(id),
  },
  google: {
    needs: "API_KEY",
    baseURL: "https://generativelanguage.googleapis.com/v1beta",
    open: async (id, { apiKey, baseURL }) =>
      (await import("./packages/google.ts")).createGoogle({ apiKey, baseURL })(id),
  },
  "openai-compatible": {
    needs: "BASE_URL",
    async open(id, { apiKey, baseURL }) {
      const { createOpenAICompatible } = await import("./packages/openai-compatible.ts");
      const options = { apiKey, baseURL, includeUsage: true, fetch: compatibleFetch };
      return createOpenAICompatible({ name: "openaiCompatible", ...options })(id);
    },
  },
  "workers-ai": cloudflare,
  "ai-gateway": cloudflare,
};

const opened = new Map<string, LanguageModelV4>();
const MOST_OPENED = 100;

/**
 * Whether a model has been chosen. One that is chosen and wrongly set up still rejects the task. A task keeps
 * its first answer about `MODEL`, so that a change of the setting leaves it on its path.
 */
export function hasModel(env: Env, choice?: ModelChoice): boolean {
  if (typeof choice === "function" ? choice(env) : choice) return true;
  const isSet = setting(env, "MODEL") !== undefined;
  return currentBranch.getStore()?.decide("has model", isSet) ?? isSet;
}

export interface ResolvedModel {
  /** With its provider, and without. */
  name: string;
  id: string;
  /** The names of the settings that hold its key and its address, for errors. */
  settings: { key?: string; url?: string };
  open(): Promise<LanguageModelV4>;
}

/** The model, and then its fallback if it has one. Throws `model_not_configured`. */
export function resolveModels(env: Env, options: ModelOptions): ResolvedModel[] {
  const model = chosen(env, options.model, "MODEL");
  if (!model) {
    throw notConfigured(
      "This agent needs a model, and MODEL is not set.",
      "Set MODEL to provider/model and MODEL_API_KEY to its key, in .dev.vars or as secrets.",
    );
  }
  const fallback = chosen(env, options.fallback, "MODEL_FALLBACK");
  const main = setting(env, "MODEL") ?? model;
  const mainProvider = typeof main === "string" ? split(main).provider : undefined;
  return [model, ...(fallback ? [fallback] : [])].map((each) =>
    typeof each === "string"
      ? named(env, each, mainProvider)
      : {
          name: `${each.provider}/${each.modelId}`,
          id: each.modelId,
          settings: {},
          // Brings models of the SDK's earlier specifications up to the current one.
          open: async () => wrapLanguageModel({ model: each, middleware: [] }),
        },
  );
}

/** Why `resolveModels` would throw, if it would. */
export function modelProblem(env: Env, options: ModelOptions): string | undefined {
  try {
    return void resolveModels(env, options);
  } catch (error) {
    return messageOf(error);
  }
}

function chosen(env: Env, choice: ModelChoice | undefined, name: string): LanguageModel | undefined {
  return (typeof choice === "function" ? choice(env) : choice) || setting(env, name);
}

function split(name: string): { provider: string; id: string } {
  const [provider = "", ...id] = name.trim().split("/");
  if (provider === "@cf") return { provider: "workers-ai", id: name.trim() };
  return { provider: provider.toLowerCase(), id: id.join("/") };
}

function named(env: Env, name: string, mainProvider: string | undefined): ResolvedModel {
  const { provider: providerName, id } = split(name);
  const provider = Object.hasOwn(PROVIDERS, providerName) ? PROVIDERS[providerName] : undefined;
  if (!provider || !id) {
    throw notConfigured(
      `The model "${name}" is not of the form provider/model with a known provider.`,
      `Start MODEL with one of: ${Object.keys(PROVIDERS).join("/, ")}/.`,
    );
  }
  // MODEL_API_KEY belongs to one provider, and must never be sent to another.
  const own = providerName.toUpperCase().replace("-", "_");
  const prefixes = providerName === mainProvider ? ["MODEL", own] : [own];
  const nameOf = (suffix: string) =>
    `${prefixes.find((prefix) => setting(env, `${prefix}_${suffix}`)) ?? prefixes[0]}_${suffix}`;
  const read = (suffix: string) => setting(env, nameOf(suffix));
  if (provider.needs === "AI" && !env.AI) {
    throw notConfigured(
      `The model "${name}" runs on the AI binding, which this Worker lacks.`,
      'Add [ai] with binding = "AI" to its wrangler.toml.',
    );
  }
  if (provider.needs !== "AI" && !read(provider.needs)) {
    const missing = nameOf(provider.needs);
    throw notConfigured(`The model "${name}" needs ${missing}.`, "Set it in .dev.vars or as a secret.");
  }
  const baseURL = read("BASE_URL") ?? provider.baseURL ?? "";
  if (provider.needs !== "AI" && !/^https?:$/.test(URL.parse(baseURL)?.protocol ?? "")) {
    throw notConfigured(`${nameOf("BASE_URL")} is not a URL.`, "Write it as http://localhost:11434/v1 is.");
  }
  const gateway = setting(env, "AI_GATEWAY");
  return {
    name,
    id,
    settings: {
      key: provider.needs === "AI" ? "the account's access to Workers AI and AI Gateway" : nameOf("API_KEY"),
      url: read("BASE_URL") && nameOf("BASE_URL"),
    },
    open() {
      const connection = { apiKey: read("API_KEY"), baseURL, binding: env.AI as Ai, gateway };
      return provider.needs === "AI"
        ? provider.open(id, connection)
        : openOnce(provider, name, id, connection);
    },
  };
}

/** A package may build its schemas anew for each model object, which takes longer than a short call. */
async function openOnce(provider: Provider, name: string, id: string, connection: Connection) {
  const key = JSON.stringify([name, connection.apiKey, connection.baseURL]);
  const model = opened.get(key) ?? (await provider.open(id, connection));
  if (opened.size >= MOST_OPENED) opened.clear();
  opened.set(key, model);
  return model;
}

function notConfigured(message: string, next: string): FlotillaError {
  return new FlotillaError("model_not_configured", message, next);
}
