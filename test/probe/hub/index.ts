import { defineHub } from "flotilla/hub";

export default defineHub({ front: "probe" });
