// The build puts these in place of the runtime's classes, in the providers' packages that this folder exports.
export {
  LightStream as ReadableStream,
  LightTransform as TransformStream,
} from "../../../base/core/light-stream.ts";
