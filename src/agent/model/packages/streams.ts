// The build puts these in place of the runtime's classes, in the providers' packages that this folder exports.
import { LightTransform } from "../../../base/core/light-stream.ts";

export {
  LightStream as ReadableStream,
  LightTransform as TransformStream,
} from "../../../base/core/light-stream.ts";

export class TextDecoderStream extends LightTransform<Uint8Array, string> {
  constructor() {
    const decoder = new TextDecoder();
    super({
      transform: (bytes, output) => output.enqueue(decoder.decode(bytes, { stream: true })),
      flush: (output) => output.enqueue(decoder.decode()),
    });
  }
}
