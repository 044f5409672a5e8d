import { type Child, useId } from "hono/jsx/dom";
import { parseIfJson } from "../../../../base/core/exact-numbers.ts";
import { useAction } from "../data/hooks.ts";
import { Problem } from "./basics.tsx";

/** As much of JSON Schema as chooses a field. The server checks the rest. */
export interface Schema {
  type?: unknown;
  title?: string;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
}

function choicesOf(schema: Schema): unknown[] | undefined {
  return schema.type === "boolean" ? [true, false] : Array.isArray(schema.enum) ? schema.enum : undefined;
}

function parse(label: string, schema: Schema, typed: string): unknown {
  const choices = choicesOf(schema);
  if (choices) return choices[Number(typed)];
  if (schema.type === "string") return typed;
  const isNumber = schema.type === "number" || schema.type === "integer";
  // A number field also takes spellings that JSON does not, such as ".5".
  const value = parseIfJson(typed, label);
  if (isNumber) return value ?? Number(typed);
  if (value === undefined) throw new Error(`${label} must be JSON, with text in double quotes.`);
  return value;
}

function Field({
  name,
  label,
  schema,
  required,
}: {
  name: string;
  label: string;
  schema: Schema;
  required: boolean;
}) {
  const id = useId();
  const choices = choicesOf(schema);
  const shared = { id, name, required, "aria-describedby": `${id}-about` };
  const placeholder = schema.default === undefined ? undefined : JSON.stringify(schema.default);
  return (
    <div class="field">
      <label for={id}>
        {label} {!required && <span class="muted">optional</span>}
      </label>
      {choices ? (
        <select {...shared}>
          <option value="">Choose…</option>
          {choices.map((choice, index) => (
            <option key={index} value={String(index)}>
              {String(choice)}
            </option>
          ))}
        </select>
      ) : schema.type === "number" || schema.type === "integer" ? (
        <input
          {...shared}
          type="number"
          step={schema.type === "number" ? "any" : 1}
          placeholder={placeholder}
        />
      ) : schema.type === "string" ? (
        <textarea {...shared} rows={1} placeholder={placeholder} />
      ) : (
        <textarea {...shared} class="mono" rows={3} placeholder={placeholder ?? "JSON"} />
      )}
      <small id={`${id}-about`} class="muted">
        {schema.description}
      </small>
    </div>
  );
}

/** A field for each property of an object, or one field for any other value. */
export function SchemaForm(props: {
  schema: Schema;
  action: string;
  onSubmit(value: unknown): Promise<unknown>;
  children?: Child;
}) {
  const { properties, required = [] } = props.schema;
  const fields = Object.entries(properties ?? { Value: props.schema });
  const { busy, error, run } = useAction();

  function submit(event: Event) {
    event.preventDefault();
    const typed = new FormData(event.target as HTMLFormElement);
    run(async () => {
      const values = fields.flatMap(([name, schema], index) => {
        const text = String(typed.get(`field-${index}`));
        return text === "" ? [] : [[name, parse(name, schema, text)] as const];
      });
      await props.onSubmit(properties ? Object.fromEntries(values) : values[0]?.[1]);
    });
  }

  return (
    <form class="stack tight" onSubmit={submit}>
      {fields.map(([name, schema], index) => (
        // Numbered, because a field's name replaces the form's own property of that name.
        <Field
          key={name}
          name={`field-${index}`}
          label={schema.title ?? name}
          schema={schema}
          required={!properties || (required.includes(name) && schema.default === undefined)}
        />
      ))}
      <Problem error={error} />
      <div class="row">
        <button type="submit" class="primary" aria-disabled={busy}>
          {props.action}
        </button>
        {props.children}
      </div>
    </form>
  );
}
