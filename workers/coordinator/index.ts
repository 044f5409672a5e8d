import { type Content, defineAgent } from "flotilla";
import { chooseAgents, modelDecider, type Rule, route } from "flotilla/orchestration";
import { mentionedIn } from "../collector/mentions.ts";
import { withoutModel } from "../reporter/optional.ts";
import { writeBrief } from "./brief.ts";

const asksForBrief = ({ text }: Content) =>
  /\b(brief|research|summar(y|i[sz]e)|analy(sis|[sz]e)|statistics|report on)\b|简报|分析|统计/i.test(text);
const isTicket = ({ text }: Content) => /\b(order|refund|parcel|package)\b|订单|退款|\b\d{7}\b/i.test(text);
const hasSources = (content: Content) =>
  mentionedIn(content).some((file) => !file.mediaType.startsWith("image/"));

// A complaint may come with a link, and a brief may be about orders, so the clearest signs go first.
const rules: Rule[] = [
  { when: (content) => asksForBrief(content) && hasSources(content), to: "collector" },
  { when: isTicket, to: "support" },
  { when: (content) => asksForBrief(content) || hasSources(content), to: "collector" },
];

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
    const choice = chooseAgents(task, task.content, { rules, decider: modelDecider(), to: "support" });
    const chosen = (await choice.catch(withoutModel))?.[0];
    if (chosen?.skills.some(({ tags }) => tags.includes("research"))) return writeBrief(task);
    const to = chosen?.name ?? "support";
    task.progress(`Passing this to ${to}`);
    // The child's questions and requests for approval come up through this task by themselves.
    return route(task, task.content, { to, contextId: task.contextId });
  },
});

export default agent.worker;
export const { Tasks, Fleet } = agent;
