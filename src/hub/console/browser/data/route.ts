import { useState } from "hono/jsx/dom";
import { useWork } from "./hooks.ts";
import { pathOf } from "./http.ts";
import { takeKeyFromLink } from "./session.ts";

export interface Route {
  view: string;
  /** What follows the view's name in the path. */
  names: string[];
  query: URLSearchParams;
}

export function link(...segments: string[]): string {
  return `#${pathOf(...segments)}`;
}

function currentRoute(): Route {
  const [path = "", query] = location.hash.slice(2).split("?");
  // Unlike decodeURIComponent, this does not throw on a link that was cut short.
  const decode = (segment: string) => new URLSearchParams(`s=${segment}`).get("s") ?? "";
  const [view, ...names] = path.split("/").filter(Boolean).map(decode);
  return { view: view ?? "fleet", names, query: new URLSearchParams(query) };
}

export function useRoute(): Route {
  const [route, setRoute] = useState(currentRoute);
  useWork((signal) => {
    addEventListener("hashchange", () => (takeKeyFromLink() ? location.reload() : setRoute(currentRoute())), {
      signal,
    });
  }, []);
  return route;
}
