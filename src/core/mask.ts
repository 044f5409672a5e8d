// Everything that reaches a trace or a log passes through here.

/** A Worker's `env`, or `process.env`, which holds the same text settings. */
export type Settings = Readonly<Record<string, unknown>>;

const REDACTED = "[redacted]";
const DEFAULT_LENGTH = 500;
/** Text is searched this far past the cut, so that the cut cannot split a secret and hide it from a pattern. */
const MARGIN = 256;
/** Of one value: how many of its members are kept, and how deep. */
const MEMBERS = 100;
const DEPTH = 8;

const SECRET_WORD =
  "(?:authorization|cookies?|credentials?|passphrase|passw(?:or)?d|pwd|secrets?|signature|token|(?:api|access|private|secret|signing)[-_. ]?keys?)";
const SECRET_FIELD = new RegExp(`${SECRET_WORD}$`, "i");
const SECRET_SETTING = new RegExp(`(?:${SECRET_WORD}|_keys?|_headers)$`, "i");
const PHONE_FIELD = /(?:phone|mobile|^tel|^fax)(?:[-_. ]?(?:number|no))?$/i;

const CREDENTIALS: [RegExp, string][] = [
  [/-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*/g, REDACTED],
  [/\b(Bearer|Basic) +(?![a-z]{1,15}\b(?![-.~+/=]\w))[\w.~+/=-]+/g, `$1 ${REDACTED}`],
  [/\b((?:authorization|cookie) *: *)[^\r\n]+/gi, `$1${REDACTED}`],
  [/(:\/\/)[^\s/@]+@/g, `$1${REDACTED}@`],
  [/([?&#](?:key|sig|code)=)[^\s&"']+/gi, `$1${REDACTED}`],
  [
    new RegExp(`(${SECRET_WORD}\\\\?["']? *[:=] *)(?:\\\\?"(?:[^"\\\\]|\\\\.)*"?|'[^']*'?|[^\\s&,;]+)`, "gi"),
    `$1${REDACTED}`,
  ],
  [/\beyJ[\w-]{8,}[\w.-]*/g, REDACTED],
  [/\b(?:sk[-_]|whsec_|gh[opsu]_|github_pat_|xox[a-z]-|AKIA|AIza)[\w+/=-]{12,}/g, REDACTED],
];

const EMAIL = /[\p{L}\d._%+'-]{1,64}(?:@|%40)[\p{L}\d-]{1,63}(?:\.[\p{sc=Latin}\d-]{2,63})+/gu;
const DIGIT_RUN = /(?<!\w|\w-|\d\.)\+?\(?\d(?:[ ()./-]{0,2}\d){6,}(?![.-]?\w)/g;
const DATE_OR_DECIMAL = /^\d{4}[./-]\d\d?[./-]\d\d?\b|^\d\d?[./-]\d\d?[./-]\d{4}\b|^\d+\.\d+$/;

/** Order numbers, dates, amounts and timestamps are what a trace is read for, so they stay. */
function isPhone(run: string): boolean {
  if (run.startsWith("+") || /^\d{3}-\d{4}$/.test(run)) return true;
  if (DATE_OR_DECIMAL.test(run)) return false;
  const digits = run.replace(/\D/g, "").length;
  // Groups of four or fewer digits are one number or several in a row; longer groups are other things.
  return digits >= 9 && (digits <= 12 || run.startsWith("0") || !/\d{5}/.test(run));
}

/** The Worker's own secrets, whole and as the items of a list such as `alice:key1,bob:key2`. */
function secretsOf(settings: Settings): string[] {
  return Object.entries(settings)
    .flatMap(([name, value]) => (typeof value === "string" && SECRET_SETTING.test(name) ? [value] : []))
    .flatMap((value) => [value, ...value.split(/[,\n]/).map((item) => item.replace(/^[^:=]*[:=]/, ""))])
    .map((secret) => secret.trim())
    .filter((secret) => secret.length >= 4)
    .sort((a, b) => b.length - a.length);
}

export class Mask {
  readonly #secrets: string[];
  readonly #length: number;
  readonly #personal: boolean;

  constructor(settings: Settings) {
    const length = Number(settings.TRACE_VALUE_LENGTH);
    this.#secrets = secretsOf(settings);
    this.#length = length >= 1 ? Math.floor(length) : DEFAULT_LENGTH;
    this.#personal = String(settings.TRACE_PERSONAL_DATA).trim().toLowerCase() === "true";
  }

  text(whole: string): string {
    const searched = this.#length + 2 * MARGIN + (this.#secrets[0]?.length ?? 0);
    let text = whole.slice(0, searched);
    for (const secret of this.#secrets) text = text.replaceAll(secret, REDACTED);
    for (const [pattern, replacement] of CREDENTIALS) text = text.replace(pattern, replacement);
    if (!this.#personal) {
      if (/@|%40/.test(text)) text = text.replace(EMAIL, "[email]");
      text = text.replace(DIGIT_RUN, (run) => (isPhone(run) ? "[phone]" : run));
    }
    if (whole.length <= searched) return this.#cut(text);
    const kept = Math.min(this.#length, Math.max(0, text.length - MARGIN));
    return `${text.slice(0, kept).toWellFormed()}… (${whole.length} characters)`;
  }

  /** A bounded, masked copy of any value. `name` is the field that it stood in. */
  value(value: unknown, name = "", room = { members: MEMBERS }, depth = 0): unknown {
    if (value === undefined || value === null || typeof value === "boolean") return value;
    if (SECRET_FIELD.test(name)) return REDACTED;
    if (!this.#personal && PHONE_FIELD.test(name)) return "[phone]";
    if (typeof value === "number") return value;
    if (typeof value !== "object" || value instanceof Error) return this.text(String(value));
    if (value instanceof Date || value instanceof URL) return this.value(value.toJSON());
    if (depth >= DEPTH) return "…";
    const members: [string, unknown][] = [];
    for (const key in value) {
      if (room.members-- <= 0) {
        members.push(["…", "…"]);
        break;
      }
      members.push([key, this.value(Reflect.get(value, key), key, room, depth + 1)]);
    }
    if (Array.isArray(value)) return members.map(([, member]) => member);
    return Object.fromEntries(members.map(([key, member]) => [this.text(key), member]));
  }

  /** As `value`, with objects written as JSON, since a span's attributes are flat. */
  summary(value: unknown, name: string): string | number | boolean {
    const masked = this.value(value, name);
    if (typeof masked === "string" || typeof masked === "number" || typeof masked === "boolean")
      return masked;
    return this.#cut(JSON.stringify(masked ?? null));
  }

  #cut(text: string): string {
    return text.length > this.#length ? `${text.slice(0, this.#length).toWellFormed()}…` : text;
  }
}
