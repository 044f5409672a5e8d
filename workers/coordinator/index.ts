import { type Content, defineAgent } from "flotilla";
import { chooseAgents, findAgents, modelDecider, type Rule, route } from "flotilla/orchestration";
import { mentionedIn } from "../collector/mentions.ts";
import { findOrderNumbers } from "../orders/numbers.ts";
import { withoutModel } from "../reporter/optional.ts";
import { plainWish } from "../support/plain.ts";
import { writeBrief } from "./brief.ts";

const ABILITIES = `I can help with an order: say where it is, ask our staff for a refund, or fetch a person. Send me its number.
I can also write a brief with figures and charts. Attach a CSV or JSON file, or give URLs.
我可以查询订单、申请退款，也可以根据文件或网址撰写简报。`;

const isGreeting = /^((hi|hello|hey|there|good morning|help|what can you do|你好|您好)[\s\p{P}]*)+$/iu;
const asksForBrief =
  /\b(brief|research|summar(y|i[sz]e)|analy(sis|[sz]e)|statistics|report on)\b|简报|分析|统计/i;
const isOwnOrder = /\b(my|a) (order|refund|parcel|package|money)\b|我的订单|要退款/i;
const isAboutOrders = /\b(order|refund|parcel|package)\b|订单|退款/i;

const hasSources = (content: Content) =>
  mentionedIn(content).some((file) => !file.mediaType.startsWith("image/"));
const hasTable = (content: Content) =>
  mentionedIn(content).some(({ name, url, mediaType }) =>
    /\b(csv|tsv|jsonl?)\b/i.test(`${name} ${url} ${mediaType}`),
  );

/** A complaint may come with a link, and a brief may be about orders, so the clearest signs go first. */
function rules(afterBrief: boolean): Rule[] {
  return [
    { when: (content) => asksForBrief.test(content.text) && hasSources(content), to: "collector" },
    { when: ({ text }) => findOrderNumbers(text).length > 0, to: "support" },
    { when: hasTable, to: "collector" },
    { when: ({ text }) => ["refund", "withdraw", "person"].includes(plainWish(text) ?? ""), to: "support" },
    { when: afterBrief ? isOwnOrder : isAboutOrders, to: "support" },
    { when: (content) => asksForBrief.test(content.text) || hasSources(content), to: "collector" },
  ];
}

const agent = defineAgent({
  name: "coordinator",
  description: "The front desk: passes tickets on to support, and has research briefs written.",
  skills: [
    {
      id: "ticket",
      name: "Support ticket",
      description: "Answers a question or a complaint about an order. A refund waits for approval.",
      tags: ["orders"],
      examples: ["Where is my order 2024002?"],
    },
    {
      id: "brief",
      name: "Research brief",
      description: "Turns CSV files, JSON files and URLs into a report with figures, charts and sources.",
      tags: ["brief"],
      examples: ["Write a brief on revenue by region from the attached file."],
    },
  ],
  async run(task) {
    const afterBrief = await task.step("recall", ({ memory }) => memory.get("topic") === "brief");
    if (!hasSources(task.content)) {
      if (isGreeting.test(task.text)) return ABILITIES;
      if (afterBrief && plainWish(task.text) === "nothing") return "You are welcome.";
    }

    // What neither the rules nor a model can place goes on with the conversation's topic.
    const usual = afterBrief ? "collector" : "support";
    const options = { rules: rules(afterBrief), decider: modelDecider(), to: usual };
    const to = (await chooseAgents(task, task.content, options).catch(withoutModel))?.[0]?.name ?? usual;
    const isBrief = (await findAgents(task, { tag: "research" })).some(({ name }) => name === to);
    await task.step("remember", ({ memory }) => memory.set("topic", isBrief ? "brief" : "ticket"));
    if (isBrief) return writeBrief(task);
    task.progress(`Passing this to ${to}`);
    // The child's questions and requests for approval come up through this task by themselves.
    return route(task, task.content, { to, contextId: task.contextId });
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
