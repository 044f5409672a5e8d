// `build.mjs` writes these, and Wrangler imports any `.txt` file as text.
declare module "*.bundle.txt" {
  const text: string;
  export default text;
}
