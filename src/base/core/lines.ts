/** Gives the whole lines in text that comes in pieces. Only new text is searched, so long lines stay linear. */
export function lineSplitter(): (piece: string) => string[] {
  let rest = "";
  return (piece) => {
    const lines = piece.split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    return lines;
  };
}
