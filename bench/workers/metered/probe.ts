import worker, { Tasks as Unmetered } from "../../../test/probe/probe/index.ts";
import { metered, withMeter } from "./meter.ts";

export { Fleet } from "../../../test/probe/probe/index.ts";
export const Tasks = metered(Unmetered);
export default withMeter(worker);
