/** JSON in which characters that are invisible, or that reorder text, are spelled out as escapes. */
export function exactJson(value: unknown, indent = 2): string {
  return (JSON.stringify(value, null, indent) ?? "").replace(/[\p{Cf}\x7f-\x9f\u2028\u2029]/gu, (character) =>
    character
      .split("")
      .map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`)
      .join(""),
  );
}
