import worker, { Tasks as Unmetered } from "../clerk.ts";
import { metered, withMeter } from "./meter.ts";

export { Fleet } from "../clerk.ts";
export const Tasks = metered(Unmetered);
export default withMeter(worker);
