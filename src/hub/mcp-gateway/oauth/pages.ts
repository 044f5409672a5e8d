import type { ConsentDescription } from "@cloudflare/workers-oauth-provider";
import { html } from "hono/html";

type Markup = ReturnType<typeof html>;

const HEADERS = {
  "content-type": "text/html; charset=utf-8",
  // No form-action: browsers apply it to the redirect back to the app as well.
  "content-security-policy":
    "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; frame-ancestors 'none'",
  "x-frame-options": "DENY",
  "referrer-policy": "same-origin",
  "cache-control": "no-store",
};

async function page(title: string, body: Markup, status: number): Promise<Response> {
  const markup = await html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<title>${title}</title>
<style>
  body { font: 16px/1.5 system-ui, sans-serif; max-width: 32rem; margin: 4rem auto; padding: 0 1rem; overflow-wrap: anywhere }
  h1 { font-size: 1.4rem }
  input, button { font: inherit; padding: .5rem 1rem; box-sizing: border-box }
  input { display: block; width: 100%; margin: .25rem 0 1rem }
  [role=alert] { color: light-dark(#b3261e, #f2b8b5) }
</style>
<main>${body}</main>
</html>`;
  return new Response(String(markup), { status, headers: HEADERS });
}

export function consentPage(app: ConsentDescription, resource: string, problem?: string): Promise<Response> {
  const source = app.clientDomain
    ? html`It is published by <strong>${app.clientDomain}</strong>.`
    : html`It chose this name itself, and nobody has checked it.`;
  const body = html`<h1>Let <bdi>${app.clientName}</bdi> act for you?</h1>
<p>${source} It will be able to do all that your key can do at <strong>${resource}</strong>.</p>
<p>Access will be sent to <strong>${app.redirectHost}</strong>.
${app.redirectIsLoopback && "That is a program on your own computer. Go on only if you have just started to sign in from it."}</p>
${problem && html`<p role="alert">${problem}</p>`}
<form method="post">
  <label>Your key, which the app will not see
  <input name="key" type="password" autocomplete="off" required autofocus></label>
  <button name="decision" value="allow">Allow</button>
  <button name="decision" value="deny" formnovalidate>Deny</button>
</form>`;
  return page("Connect an app", body, problem ? 403 : 200);
}

export function problemPage(problem: string, back?: string): Promise<Response> {
  const link = back && html`<p><a href="${back}">Go back to ${new URL(back).host}</a></p>`;
  return page(
    "Cannot connect",
    html`<h1>This app cannot be connected</h1><p role="alert">${problem}</p>${link}`,
    400,
  );
}
