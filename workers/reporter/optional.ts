import { FlotillaError } from "flotilla";

const MODEL_ERRORS = ["model_failed", "model_cut_off", "invalid_model_output"];

/** For `catch`: rules can do without the model, so one that fails costs only what it would have added. */
export function withoutModel(error: unknown): undefined {
  if (!(error instanceof FlotillaError && MODEL_ERRORS.includes(error.code))) throw error;
}
