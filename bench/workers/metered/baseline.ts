import worker, { Tasks as Unmetered } from "../baseline/index.ts";
import { metered, withMeter } from "./meter.ts";

export const Tasks = metered(Unmetered);
export default withMeter(worker);
