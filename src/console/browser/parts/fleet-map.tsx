import type { Member } from "../../members.ts";
import { link } from "../data/route.ts";

const [WIDTH, HEIGHT, COLUMN, ROW, MARGIN] = [152, 46, 228, 62, 20];

interface Node {
  id: string;
  name: string;
  kind: string;
  /** Absent for an agent outside the fleet. */
  member?: Member;
  calls: Node[];
  x: number;
  y: number;
}

function graphOf(members: Member[]): Node[] {
  const nodes = new Map<string, Node>();
  function node(kind: string, name: string): Node {
    const id = `${kind} ${name}`;
    const found = nodes.get(id) ?? { id, kind, name, calls: [], x: 0, y: 0 };
    nodes.set(id, found);
    return found;
  }
  for (const member of members) {
    const { delegates = [], toolServers = [] } = member.kind === "agent" ? member : {};
    const calls = [
      ...delegates.map((name) => node("agent", name)),
      ...toolServers.map((name) => node("tools", name)),
    ];
    Object.assign(node(member.kind, member.name), { member, calls });
  }
  return [...nodes.values()];
}

/** Puts each node to the right of its callers. Only a call that closes a cycle points back. */
function layOut(nodes: Node[]): { width: number; height: number } {
  const [seen, finished] = [new Set<Node>(), [] as Node[]];
  function visit(node: Node): void {
    if (seen.has(node)) return;
    seen.add(node);
    node.calls.forEach(visit);
    finished.unshift(node);
  }
  const called = new Set(nodes.flatMap((node) => node.calls));
  [...nodes.filter((node) => !called.has(node)), ...nodes].forEach(visit);
  for (const [index, node] of finished.entries()) {
    for (const callee of node.calls) {
      if (finished.indexOf(callee) > index) callee.x = Math.max(callee.x, node.x + COLUMN);
    }
  }
  const columns = [...Map.groupBy(seen, (node) => node.x).values()];
  const rows = Math.max(...columns.map((column) => column.length));
  for (const column of columns) {
    for (const [index, node] of column.entries()) node.y = (index + (rows - column.length) / 2) * ROW;
  }
  return { width: (columns.length - 1) * COLUMN + WIDTH, height: (rows - 1) * ROW + HEIGHT };
}

function arrow(from: Node, to: Node): string {
  const forward = to.x > from.x;
  // An arrow that points back runs lower, so that two agents that call each other show two.
  const drop = HEIGHT / 2 + (forward ? 0 : 12);
  const [x1, x2] = forward ? [from.x + WIDTH, to.x - 2] : [from.x, to.x + WIDTH + 2];
  const [y1, y2] = [from.y + drop, to.y + drop];
  const [bend, head] = forward ? [44, -6] : [-44, 6];
  return `M${x1} ${y1}C${x1 + bend} ${y1} ${x2 - bend} ${y2} ${x2} ${y2}m${head} -4L${x2} ${y2}l${head} 4`;
}

function noteOf({ member, kind }: Node): string {
  if (!member) return kind === "agent" ? "outside agent" : "tool server";
  if (member.problem) return "not answering";
  if (member.kind === "tools") return "tool server";
  const { active = 0, waiting = 0 } = member.load ?? {};
  return [active && `${active} active`, waiting && `${waiting} waiting`].filter(Boolean).join(", ") || "idle";
}

export function FleetMap({ members, selected }: { members: Member[]; selected?: Member }) {
  const nodes = graphOf(members);
  const { width, height } = layOut(nodes);
  const [outerWidth, outerHeight] = [width + 2 * MARGIN, height + 2 * MARGIN];
  const isSelected = (node: Node) => selected !== undefined && node.member === selected;
  return (
    <section class="map card scroll" aria-label="Who may call whom">
      <svg
        aria-label="Map of the fleet"
        width={outerWidth}
        height={outerHeight}
        viewBox={`${-MARGIN} ${-MARGIN} ${outerWidth} ${outerHeight}`}
      >
        {nodes.flatMap((from) =>
          from.calls
            .filter((to) => to !== from)
            .map((to) => (
              <path
                key={`${from.id} ${to.id}`}
                class={isSelected(from) || isSelected(to) ? "call chosen" : "call"}
                d={arrow(from, to)}
              />
            )),
        )}
        {nodes.map((node) => (
          <a
            key={node.id}
            class={`node ${node.kind} ${node.member ? "" : "outside"} ${isSelected(node) ? "chosen" : ""}`}
            href={node.member && (isSelected(node) ? link("fleet") : link("fleet", node.kind, node.name))}
            aria-label={`${node.name}, ${noteOf(node)}`}
            transform={`translate(${node.x} ${node.y})`}
          >
            <rect width={WIDTH} height={HEIGHT} rx={node.kind === "tools" ? HEIGHT / 2 : 9} />
            <circle class={node.member?.problem ? "down" : "up"} cx="18" cy={HEIGHT / 2} r="4" />
            <text x="31" y="20">
              {node.name.length > 15 ? `${node.name.slice(0, 14)}…` : node.name}
            </text>
            <text x="31" y="35" class="note">
              {noteOf(node)}
            </text>
          </a>
        ))}
      </svg>
    </section>
  );
}
