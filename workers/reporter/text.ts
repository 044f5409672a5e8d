// Whatever came from a source or a model passes through here, so that it stays text.

export const { format: number } = new Intl.NumberFormat("en-US", {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 4,
  roundingPriority: "morePrecision",
});

/** One line, without control characters or the marks that turn the reading direction around. */
function oneLine(text: string): string {
  const unseen = /[\s\p{Cc}\p{Bidi_Control}\p{Noncharacter_Code_Point}]+/gu;
  return text.toWellFormed().replace(unseen, " ").trim();
}

export function shorten(text: string, length: number): string {
  const line = oneLine(text);
  return line.length > length ? `${oneLine(line.slice(0, length - 1).replace(/\p{Cs}$/u, ""))}…` : line;
}

/** Escapes inline markup, what would become a link unasked, and what would open a list. */
export function markdown(text: string): string {
  return oneLine(text).replace(/[\\`*_[\]<>|#~&$@]|:(?=\/\/)|(?<=www)\.|^[-+=]|(?<=^\d+)[.)]/gi, "\\$&");
}

export function xml(text: string): string {
  return oneLine(text).replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
