import * as fc from "fast-check";
import { startFleet } from "flotilla/testing";
import { afterAll, describe, expect, test } from "vitest";
import { agent, http, rpc } from "./support.ts";

const fleet = await startFleet({ workers: [agent("echo"), { kind: "hub" }], outbound: () => new Response() });
afterAll(() => fleet.stop());

const key = fleet.keys.alice;

describe("generated requests never give a 500", () => {
  const METHODS = {
    "1.0":
      "SendMessage SendStreamingMessage GetTask ListTasks CancelTask SubscribeToTask CreateTaskPushNotificationConfig GetTaskPushNotificationConfig ListTaskPushNotificationConfigs DeleteTaskPushNotificationConfig GetExtendedAgentCard",
    "0.3":
      "message/send message/stream tasks/get tasks/list tasks/cancel tasks/resubscribe tasks/pushNotificationConfig/set tasks/pushNotificationConfig/get tasks/pushNotificationConfig/list tasks/pushNotificationConfig/delete agent/getAuthenticatedExtendedCard",
  };
  const ROUTES = [
    "POST /message:send",
    "POST /message:stream",
    "GET /tasks",
    "GET /tasks/ID",
    "POST /tasks/ID:cancel",
    "POST /tasks/ID:subscribe",
    "POST /tasks/ID/pushNotificationConfigs",
    "GET /tasks/ID/pushNotificationConfigs",
    "GET /tasks/ID/pushNotificationConfigs/ID",
    "DELETE /tasks/ID/pushNotificationConfigs/ID",
    "GET /extendedAgentCard",
    "GET /.well-known/agent-card.json",
    "PUT /ID",
  ];
  const junk = fc.oneof(
    fc.jsonValue({ maxDepth: 2 }),
    fc.string({ unit: "binary" }),
    fc.constantFrom("__proto__", "", -1, 1e99, [{}]),
  );

  /** Parameters that suit every operation, so that one wrong value reaches as deep as it can. */
  function valid(version, id, messageId) {
    const hook = {
      id: "h",
      url: "https://hooks.example.com/",
      token: "t",
      authentication: { scheme: "Bearer", schemes: ["Bearer"] },
    };
    const parts =
      version === "1.0"
        ? [
            { text: "a", metadata: {} },
            { raw: "AA==", mediaType: "a/b" },
          ]
        : [{ text: "a" }, { file: { bytes: "AA==" } }];
    const flotilla = {
      chain: ["x"],
      deadline: 4e12,
      budget: { steps: 5, tokens: 5 },
      answers: "q",
      byModel: false,
    };
    return {
      ...hook,
      ...{
        id,
        taskId: id,
        contextId: "c",
        status: 3,
        pageSize: 5,
        pageToken: "",
        historyLength: 1,
        metadata: { flotilla: {} },
      },
      ...{
        statusTimestampAfter: "2026-01-01T00:00:00Z",
        pushNotificationConfig: { ...hook },
        pushNotificationConfigId: "h",
      },
      message: {
        messageId,
        role: version === "1.0" ? 1 : "user",
        parts,
        contextId: "",
        taskId: "",
        referenceTaskIds: [id],
        metadata: { flotilla },
      },
      configuration: {
        blocking: true,
        acceptedOutputModes: ["text/plain"],
        taskPushNotificationConfig: { ...hook },
      },
    };
  }

  function slots(value) {
    return typeof value === "object"
      ? Object.keys(value).flatMap((name) => [[value, name], ...slots(value[name])])
      : [];
  }

  const request = fc.record({
    version: fc.constantFrom("1.0", "0.3"),
    messageId: fc.noBias(fc.uuid()),
    changes: fc.array(fc.tuple(fc.noBias(fc.nat(1000)), junk), { minLength: 1, maxLength: 3 }),
  });

  function spoiled({ version, messageId, changes }, id) {
    const params = valid(version, id, messageId);
    const places = slots(params);
    for (const [at, value] of changes) {
      const [holder, name] = places[at % places.length];
      holder[name] = value;
    }
    return params;
  }

  function expectNoFault({ status, text }) {
    expect(status, text).toBeLessThan(500);
    expect(text).not.toMatch(/-32603|"code":"(internal|agent_error)"/);
  }

  test("over JSON-RPC", async () => {
    const { id } = await fleet.agent().send("hello");
    const method = fc.oneof(fc.nat(1), fc.noBias(fc.nat(10)));
    const property = fc.asyncProperty(request, method, async (input, index) => {
      const name = METHODS[input.version].split(" ")[index];
      expectNoFault(await rpc(fleet.url, name, spoiled(input, id), { key, version: input.version }));
    });
    await fc.assert(property, { seed: 3, numRuns: 500 });
  });

  test("over REST, through the hub", async () => {
    const { id } = await fleet.agent().send("hello");
    const segment = fc.oneof(
      fc.constant(id),
      fc.webSegment(),
      fc.constantFrom("%", "%00", "%ff", `${id}0`, id.slice(1)),
    );
    const property = fc.asyncProperty(
      request,
      fc.constantFrom(...ROUTES),
      segment,
      async (input, route, text) => {
        const [method, path] = route.split(" ");
        const params = spoiled(input, id);
        const query = new URLSearchParams(
          Object.entries(params).map(([name, value]) => [
            name,
            typeof value === "string" ? value : JSON.stringify(value),
          ]),
        );
        const url = `${fleet.urlOf("hub")}/agents/echo${input.version === "0.3" ? "/v1" : ""}${path.split("ID").join(text)}?${query}`;
        expectNoFault(
          await http(url, {
            key,
            method,
            version: input.version,
            body: method === "POST" ? params : undefined,
          }),
        );
      },
    );
    await fc.assert(property, { seed: 4, numRuns: 400 });
  });
});
