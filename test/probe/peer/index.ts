import { defineProbe } from "../agent.ts";

const agent = defineProbe("peer", "probe");

export default agent.worker;
export const { Tasks, Fleet } = agent;
