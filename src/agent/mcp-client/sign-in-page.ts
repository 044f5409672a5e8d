import type { HubFeature } from "../../base/fleet/hub-feature.ts";

/**
 * A page for `oauth.redirectUrl`. It completes nothing by itself: the person hands its address to the task
 * with their own key, so a sign-in link that is passed to someone else gives the sender no access.
 */
export function signInPage(): HubFeature {
  return {
    routes(app) {
      app.get("/signed-in", (c) =>
        c.text(
          "To finish signing in, copy this page's address and send it as your answer to the agent.",
          200,
          {
            "cache-control": "no-store",
          },
        ),
      );
    },
  };
}
