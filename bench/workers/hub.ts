import { traces } from "flotilla/console";
import { defineHub } from "flotilla/hub";
import { mcpGateway } from "flotilla/mcp-gateway";

export default defineHub({ use: [mcpGateway(), traces()] });
