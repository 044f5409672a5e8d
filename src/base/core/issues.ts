interface Issue {
  message: string;
  path?: readonly (PropertyKey | { key: PropertyKey })[];
}

const MOST_ISSUES = 10;

/** What a Standard Schema found wrong, field by field. */
export function describeIssues(issues: readonly Issue[]): string {
  return issues
    .slice(0, MOST_ISSUES)
    .map(({ path = [], message }) => {
      const field = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
      return field ? `${field}: ${message}` : message;
    })
    .join("; ");
}
