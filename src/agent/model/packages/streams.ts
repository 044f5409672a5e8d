// The build puts these in place of the runtime's classes, in the providers' packages that this folder exports.
import { LightTransform } from "../../../base/core/light-stream.ts";

export {
  LightStream as ReadableStream,
  LightTransform as TransformStream,
} from "../../../base/core/light-stream.ts";

/** `lightFetch` has decoded a stream of events already. Only one with another media type comes as bytes. */
export class TextDecoderStream extends LightTransform<Uint8Array | string, string> {
  constructor() {
    let decoder: TextDecoder | undefined;
    super({
      transform(chunk, output) {
        if (typeof chunk === "string") return output.enqueue(chunk);
        decoder ??= new TextDecoder();
        output.enqueue(decoder.decode(chunk, { stream: true }));
      },
    });
  }
}
