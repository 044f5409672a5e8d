import { metered, withMeter } from "../../workers/metered/meter.ts";
import worker, { Tasks as Unmetered } from "./chat-agent.mjs";

export const Tasks = metered(Unmetered);
export default withMeter(worker);
