import { Buffer } from "node:buffer";
import process from "node:process";

/** Inside a Worker: the name and the `options` that the test gave to `labWorker`. */
export const labOptions = () => JSON.parse(Buffer.from(process.env.LAB, "base64").toString());
