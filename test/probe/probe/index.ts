import { defineProbe } from "../agent.ts";

const agent = defineProbe("probe", "peer");

export default agent.worker;
export const { Tasks, Fleet } = agent;
