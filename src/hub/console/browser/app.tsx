import { ErrorBoundary, useRef } from "hono/jsx/dom";
import { type Fleet, loadFleet, loadWaiting, type Waiting } from "./data/fleet.ts";
import { useLoad, useWork } from "./data/hooks.ts";
import { isRefusal } from "./data/http.ts";
import { link, type Route, useRoute } from "./data/route.ts";
import { Await, Empty, Problem } from "./parts/basics.tsx";
import { Sidebar, VIEWS } from "./parts/sidebar.tsx";
import { ChatView } from "./views/chat.tsx";
import { FleetView } from "./views/fleet.tsx";
import { InboxView } from "./views/inbox.tsx";
import { SignIn } from "./views/sign-in.tsx";
import { TaskView } from "./views/task.tsx";
import { TasksView } from "./views/tasks.tsx";
import { ToolsView } from "./views/tools.tsx";

/** The fleet is read often where it is on show, and elsewhere only for the inbox's count. */
const WATCHED_MS = 10_000;
const BACKGROUND_MS = 60_000;

async function loadAll(signal: AbortSignal) {
  const fleet = await loadFleet(signal);
  return { fleet, waiting: await loadWaiting(fleet, signal) };
}

function View(props: { route: Route; fleet: Fleet; waiting: Waiting; reload(): void }) {
  const { route, fleet, waiting, reload } = props;
  const [agent, id] = route.names;
  switch (route.view) {
    case "fleet":
      return <FleetView fleet={fleet} route={route} />;
    case "chat":
      return <ChatView fleet={fleet} route={route} onStateChange={reload} />;
    case "tasks":
      if (!agent || !id) return <TasksView fleet={fleet} route={route} />;
      return <TaskView key={`${agent} ${id}`} agent={agent} id={id} onStateChange={reload} />;
    case "inbox":
      return <InboxView fleet={fleet} waiting={waiting} onAnswered={reload} />;
    case "tools":
      return <ToolsView fleet={fleet} route={route} />;
    default:
      return (
        <Empty icon="fleet" title="No such page">
          <a href={link("fleet")}>Go to the fleet.</a>
        </Empty>
      );
  }
}

export function App() {
  const route = useRoute();
  const main = useRef<HTMLElement>(null);
  const watched = route.view === "fleet" || route.view === "inbox";
  const loaded = useLoad(loadAll, [], () => (watched ? WATCHED_MS : BACKGROUND_MS));
  const { value, reload } = loaded;
  const waiting = value?.waiting.items.length ?? 0;

  useWork(() => value && reload(), [route.view]);
  useWork(() => {
    const name = Object.entries(VIEWS).find(([view]) => view === route.view)?.[1] ?? "Console";
    document.title = `${waiting > 0 ? `(${waiting}) ` : ""}${name} · Flotilla`;
  }, [route.view, waiting]);
  useWork(() => {
    // As after following a link to a new page, the next Tab leads into what it shows.
    main.current?.focus({ preventScroll: true });
    main.current?.scrollTo(0, 0);
  }, [route.view, route.view === "tasks" && route.names[1]]);

  if (isRefusal(loaded.error, "unauthenticated")) return <SignIn onSignedIn={() => location.reload()} />;
  return (
    <div class="shell">
      <Sidebar view={route.view} caller={value?.fleet.caller ?? ""} waiting={waiting} />
      <main ref={main} tabindex={-1}>
        <Await loaded={loaded}>
          {(value) => (
            <ErrorBoundary
              key={route.view}
              fallbackRender={(error) => <Problem error={error} retry={() => location.reload()} />}
            >
              <View route={route} {...value} reload={reload} />
            </ErrorBoundary>
          )}
        </Await>
      </main>
    </div>
  );
}
