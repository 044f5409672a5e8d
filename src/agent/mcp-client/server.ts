import { toJson } from "../../base/core/json.ts";
import { Content } from "../../base/protocol/content.ts";
import type { Known, OrAnyName } from "../../kernel/run/names.ts";
import type { TaskContext } from "../../kernel/run/types.ts";
import { call } from "./call.ts";
import type { Work } from "./connection.ts";
import { partOf, partOfResource } from "./content.ts";
import { define } from "./definition.ts";
import { type Link, toolStep } from "./link.ts";
import { request } from "./request.ts";
import { sendInRounds } from "./rounds.ts";
import { listTools } from "./tools.ts";
import type { CallOptions, McpServer, RemoteServerOptions, ServerOptions } from "./types.ts";

/** A tool server of the fleet, by the name in its `TOOLS_<NAME>` binding. */
export function mcpServer<Name extends string>(
  name: Known<Name, OrAnyName<keyof Flotilla.ToolServers>>,
  options?: ServerOptions,
): McpServer<Name>;
/** Any MCP server that speaks streamable HTTP. */
export function mcpServer(options: RemoteServerOptions): McpServer;
export function mcpServer(target: string | RemoteServerOptions, options?: ServerOptions): McpServer {
  const server = define(target, options);
  const step = <T>(task: TaskContext, method: string, input: unknown, work: (link: Link) => Promise<T>) =>
    toolStep(server, task, `${server.name} ${method}`, input, work);
  const list = <T>(task: TaskContext, method: string, work: Work<T>) =>
    step(task, method, undefined, (link) => request(link, work));

  return {
    name: server.name,
    tools: (task) => step(task, "tools/list", undefined, listTools),
    async call(task: TaskContext, tool: string, args: unknown = {}, options: CallOptions = {}) {
      const json = toJson(args, "The arguments") as object;
      return new Content(await call(server, task, tool, json, options));
    },
    resources: (task) =>
      list(
        task,
        "resources/list",
        async (client, options) => (await client.listResources({}, options)).resources,
      ),
    resourceTemplates: (task) =>
      list(
        task,
        "resources/templates/list",
        async (client, options) => (await client.listResourceTemplates({}, options)).resourceTemplates,
      ),
    prompts: (task) =>
      list(task, "prompts/list", async (client, options) => (await client.listPrompts({}, options)).prompts),
    async read(task, uri) {
      const { contents } = await step(task, "resources/read", uri, (link) => {
        link.step.annotate({ "mcp.resource.uri": uri });
        return sendInRounds(link, (client, retry, options) =>
          client.readResource({ uri, ...retry }, { ...options, cacheMode: "bypass" }),
        );
      });
      return new Content(contents.map(partOfResource));
    },
    async prompt(task, name, args = {}) {
      const { messages } = await step(task, "prompts/get", [name, args], (link) =>
        sendInRounds(link, (client, retry, options) =>
          client.getPrompt({ name, arguments: args, ...retry }, options),
        ),
      );
      return messages.map(({ role, content }) => ({ role, content: new Content([partOf(content)]) }));
    },
  };
}
