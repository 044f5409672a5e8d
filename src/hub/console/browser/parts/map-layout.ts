// A layered drawing of the fleet: callers to the left of those they call, and no arrow behind a box.
import type { Member } from "../../members.ts";

export const [WIDTH, HEIGHT] = [152, 46];
const [COLUMN_GAP, ROW_GAP] = [72, 14];
const SWEEPS = ["left", "right", "left", "right", "left"] as const;

/** A box, or the lane that an arrow takes through a column. `y` is its middle. */
interface Slot {
  column: number;
  y: number;
  height: number;
  left: Slot[];
  right: Slot[];
}

export interface Box extends Slot {
  id: string;
  name: string;
  kind: string;
  /** Absent for an agent outside the fleet. */
  member?: Member;
  calls: Box[];
}

export function xOf({ column }: Slot): number {
  return column * (WIDTH + COLUMN_GAP);
}

function slot(column: number, height: number): Slot {
  return { column, height, y: 0, left: [], right: [] };
}

function boxesOf(members: Member[]): Box[] {
  const boxes = new Map<string, Box>();
  function box(kind: string, name: string): Box {
    const id = `${kind} ${name}`;
    const found = boxes.get(id) ?? { ...slot(0, HEIGHT), id, kind, name, calls: [] };
    boxes.set(id, found);
    return found;
  }
  for (const member of members) {
    const own = box(member.kind, member.name);
    const { delegates = [], toolServers = [] } = member.kind === "agent" ? member : {};
    const calls = [
      ...delegates.map((name) => box("agent", name)),
      ...toolServers.map((name) => box("tools", name)),
    ];
    Object.assign(own, { member, calls: calls.filter((callee) => callee !== own) });
  }
  return [...boxes.values()];
}

/** Only a call that closes a cycle points back. */
function chooseColumns(boxes: Box[]): void {
  const [seen, order] = [new Set<Box>(), [] as Box[]];
  function visit(box: Box): void {
    if (seen.has(box)) return;
    seen.add(box);
    box.calls.forEach(visit);
    order.unshift(box);
  }
  const called = new Set(boxes.flatMap((box) => box.calls));
  [...boxes.filter((box) => !called.has(box)), ...boxes].forEach(visit);
  for (const [index, box] of order.entries()) {
    for (const callee of box.calls) {
      if (order.indexOf(callee) > index) callee.column = Math.max(callee.column, box.column + 1);
    }
  }
}

/** The slots that an arrow passes, from left to right. */
function routeOf(from: Box, to: Box): Slot[] {
  const [first, last] = from.column < to.column ? [from, to] : [to, from];
  const lanes = Array.from({ length: last.column - first.column - 1 }, (_, at) =>
    slot(first.column + at + 1, 0),
  );
  const route = [first, ...lanes, last];
  route.reduce((left, right) => {
    left.right.push(right);
    right.left.push(left);
    return right;
  });
  return route;
}

function heightOf(column: Slot[]): number {
  return column.reduce((sum, { height }) => sum + height + ROW_GAP, -ROW_GAP);
}

/** Sorting each column by where its neighbours are takes most crossings out. */
function chooseRows(columns: Slot[][]): void {
  for (const side of SWEEPS) {
    for (const column of side === "left" ? columns : columns.toReversed()) {
      const pull = (slot: Slot) =>
        slot[side].length > 0 ? slot[side].reduce((sum, { y }) => sum + y, 0) / slot[side].length : slot.y;
      let top = -heightOf(column) / 2;
      for (const slot of column.sort((a, b) => pull(a) - pull(b))) {
        slot.y = top + slot.height / 2;
        top += slot.height + ROW_GAP;
      }
    }
  }
}

function pathOf(route: Slot[], forward: boolean): string {
  const [slots, sign] = forward ? [route, 1] : [route.toReversed(), -1];
  // An arrow that points back meets its boxes lower, so that two agents that call each other show two.
  const yOf = (slot: Slot) => slot.y + (forward || slot.height === 0 ? 0 : 12);
  const exitOf = (slot: Slot) => xOf(slot) + (forward ? WIDTH : 0);
  let path = "";
  slots.reduce((from, to) => {
    const [x1, y1, y2] = [exitOf(from), yOf(from), yOf(to)];
    const [middle, x2] = [x1 + (sign * COLUMN_GAP) / 2, x1 + sign * (COLUMN_GAP - 2)];
    path += `${path ? "L" : "M"}${x1} ${y1}C${middle} ${y1} ${middle} ${y2} ${x2} ${y2}`;
    return to;
  });
  return `${path}m${-6 * sign} -4l${6 * sign} 4l${-6 * sign} 4`;
}

/** The drawing runs from 0 to `width`, and its middle is at a height of 0. */
export function layOut(members: Member[]) {
  const boxes = boxesOf(members);
  chooseColumns(boxes);
  const calls = boxes.flatMap((from) => from.calls.map((to) => ({ from, to, route: routeOf(from, to) })));
  const slots = [...new Set([...boxes, ...calls.flatMap(({ route }) => route)])].sort(
    (a, b) => a.column - b.column,
  );
  const columns = [...Map.groupBy(slots, ({ column }) => column).values()];
  chooseRows(columns);
  return {
    boxes,
    arrows: calls.map(({ from, to, route }) => ({ from, to, path: pathOf(route, from.column < to.column) })),
    width: columns.length * (WIDTH + COLUMN_GAP) - COLUMN_GAP,
    height: Math.max(...columns.map(heightOf)),
  };
}
