// A Restate service on HTTP/2, over which the server streams a journal both ways and replays nothing.
import { createServer } from "node:http2";
import { createEndpointHandler, service } from "@restatedev/restate-sdk";
import { postStep } from "./post-step.mjs";

const poster = service({
  name: "poster",
  handlers: {
    async steps(ctx, { count, url }) {
      const { id } = ctx.request();
      for (let step = 0; step < count; step++) await ctx.run(`post ${step}`, () => postStep(url, id, step));
      return `${count} steps done`;
    },
  },
});

createServer(createEndpointHandler({ services: [poster] })).listen(process.env.PORT, "127.0.0.1");
