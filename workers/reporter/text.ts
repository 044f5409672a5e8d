// Whatever came from a source or a model passes through here, so that it stays text.

export const { format: number } = new Intl.NumberFormat("en-US", {
  maximumFractionDigits: 2,
  maximumSignificantDigits: 4,
  roundingPriority: "morePrecision",
});

/** One line, cut to `length`, without control characters or the marks that turn the reading direction around. */
function oneLine(text: string, length = Infinity): string {
  const unseen = /[\s\p{Cc}\p{Bidi_Control}\p{Noncharacter_Code_Point}]+/gu;
  const characters = [...text.toWellFormed().replace(unseen, " ").trim()];
  return (characters.length > length ? [...characters.slice(0, length - 1), "…"] : characters).join("");
}

/** Escapes inline markup, what would become a link unasked, and what would open a list. */
export function markdown(text: string, length?: number): string {
  return oneLine(text, length).replace(
    /[\\`*_[\]<>|#~&$@]|:(?=\/\/)|(?<=www)\.|^[-+=]|(?<=^\d+)[.)]/gi,
    "\\$&",
  );
}

export function xml(text: string, length?: number): string {
  return oneLine(text, length).replace(/[<>&"']/g, (character) => `&#${character.charCodeAt(0)};`);
}
