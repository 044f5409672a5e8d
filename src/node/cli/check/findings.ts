export interface Finding {
  text: string;
  /** A fatal one stops a deploy. */
  fatal: boolean;
}

export const error = (text: string): Finding => ({ text, fatal: true });
export const warning = (text: string): Finding => ({ text, fatal: false });

/** Says whether any was fatal. */
export function printFindings(findings: Finding[]): boolean {
  for (const { text, fatal } of findings) console.error(`${fatal ? "Error" : "Warning"}: ${text}`);
  return findings.some(({ fatal }) => fatal);
}
