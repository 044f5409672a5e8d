import { useState } from "hono/jsx/dom";
import { storedKey } from "../data/session.ts";
import { Code, CopyButton, Select } from "./basics.tsx";

const json = (value: object) => JSON.stringify(value, null, 2);
const headersOf = (key: string) => ({ Authorization: `Bearer ${key}` });
const quoted = (word: string) => `'${word.replaceAll("'", "'\\''")}'`;

interface McpClient {
  label: string;
  where: string;
  settings(name: string, url: string, key: string): string;
}

const CLIENTS: McpClient[] = [
  {
    label: "Claude Code",
    where: "Run this in a terminal.",
    settings: (name, url, key) =>
      `claude mcp add --transport http ${name} ${quoted(url)} --header ${quoted(`Authorization: Bearer ${key}`)}`,
  },
  {
    label: "Cursor",
    where: "Put this in ~/.cursor/mcp.json.",
    settings: (name, url, key) => json({ mcpServers: { [name]: { url, headers: headersOf(key) } } }),
  },
  {
    label: "VS Code",
    where: "Put this in your user mcp.json.",
    settings: (name, url, key) =>
      json({ servers: { [name]: { type: "http", url, headers: headersOf(key) } } }),
  },
  {
    label: "Claude.ai or ChatGPT",
    where:
      "Add a custom connector with this URL, which must be public. It asks for your key when it connects.",
    settings: (_, url) => url,
  },
];

/** The key is never on the screen, and is copied only when that is asked for. */
export function ClientSettings({ name, path }: { name: string; path: string }) {
  const [label, setLabel] = useState("Claude Code");
  const client = CLIENTS.find((client) => client.label === label);
  const settings = (key: string) => client?.settings(name, location.origin + path, key) ?? "";
  const [shown, key] = [settings("YOUR_KEY"), storedKey()];
  return (
    <section class="card stack tight" aria-label="Client settings">
      <div class="row">
        <h2 class="fill">Connect a client</h2>
        <Select
          label="Client"
          value={label}
          options={CLIENTS.map(({ label }) => [label, label])}
          onPick={setLabel}
        />
      </div>
      <p class="muted">{client?.where}</p>
      <Code>{shown}</Code>
      <div class="row">
        <CopyButton text={shown} />
        {key && settings(key) !== shown && <CopyButton text={settings(key)} label="Copy with my key" />}
      </div>
    </section>
  );
}
