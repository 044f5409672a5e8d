// An agent's bindings and no agent: what a cold start costs before any code is loaded.
export class Tasks {}

export default { fetch: () => new Response("ok") };
