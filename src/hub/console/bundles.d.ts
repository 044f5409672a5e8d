// The code in `browser/`, bundled. `bin/build.mjs` writes the module that this describes.
export const script: string;
export const mcp: string;
export const style: string;
