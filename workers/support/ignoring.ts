import { type ErrorCode, FlotillaError } from "flotilla";

/** For `catch`: gives nothing after a step's failure with that code, or with any, and throws everything else. */
export const ignoring = (code?: ErrorCode) => (error: unknown) => {
  if (error instanceof FlotillaError && error.code === (code ?? error.code)) return undefined;
  throw error;
};
