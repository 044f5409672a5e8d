// The workerd that `flotilla dev` serves from, and the standby that replaces it at the next reload.
import { once } from "node:events";
import { existsSync, readdirSync, statSync } from "node:fs";
import { type AddressInfo, createServer } from "node:net";
import { join } from "node:path";
import { FlotillaError, messageOf } from "../../base/core/errors.ts";
import { fingerprint, migrationsFingerprint, type Plan } from "./plan.ts";
import { withOperator } from "./rehearsal.ts";
import { Relay } from "./relay.ts";
import { HOST, type Runtime, type RuntimeOptions, startRuntime } from "./runtime.ts";
import { Standby } from "./standby.ts";

export interface DevRuntimeOptions {
  port: number;
  persistTo: string;
  /** Lets a debugger attach to each Worker at this port. */
  inspectorPort?: number;
  /** Gets each line that a Worker logs. */
  onLog(line: string): void;
  /** Gives the Workers to run in place of the project's, which must stay first. */
  extend(workers: Plan["workers"]): Plan["workers"];
}

export interface Running extends Runtime {
  plan: Plan;
  /** With which `dev` reads the tasks. */
  operatorKey: string;
}

interface Prepared {
  standby: Standby;
  /** The Workers whose code it waits for. */
  pending: string[];
  /** All else that it was started with. */
  fingerprint: string;
  operatorKey: string;
}

export class DevRuntime {
  /** Nothing before the first start, and after a failure that came too late to keep the last one. */
  running?: Running;
  readonly #options: DevRuntimeOptions;
  readonly #relay = new Relay();
  #prepared?: Prepared;
  #ports: Record<string, number> = {};
  /** The migrations that storage is known to have. Nothing before the first start. */
  #migrated?: string;

  constructor(options: DevRuntimeOptions) {
    this.#options = options;
  }

  /** Starts a standby with all that runs now except the code of these Workers. It is used if only that changes. */
  prepare(edited: string[]): void {
    if (!this.running || !this.#mayOverlap || edited.length === 0) return;
    const { plan } = this.running;
    if (this.#prepared?.fingerprint === this.#fingerprint(plan, edited)) return;
    void this.#prepared?.standby.discard();
    this.#prepared = this.#standBy(plan, edited);
  }

  /** Replaces what runs. If the new code throws as it loads, what runs stays, except with a debugger. */
  async run(plan: Plan): Promise<Running> {
    const first = plan.workers[0]?.worker.name ?? "";
    const port = this.#ports[first] ?? (this.#options.port || (await freePort()));
    this.#ports = { ...this.#ports, [first]: port };
    const migrations = migrationsFingerprint(plan);
    // Asking a database which ones it has takes a tenth of a second.
    const migrate = this.#migrated !== migrations + this.#storageId;
    const isReload = this.#migrated !== undefined;
    try {
      this.running = await (isReload && this.#mayOverlap
        ? this.#swap(plan, migrate)
        : this.#restart(plan, migrate));
    } catch (cause) {
      throw /already in use/i.test(messageOf(cause)) ? this.#portInUse(port, cause) : cause;
    }
    this.#ports = this.running.ports;
    this.#migrated = migrations + this.#storageId;
    return this.running;
  }

  /** workerd has the ports itself. */
  async #restart(plan: Plan, migrate: boolean): Promise<Running> {
    await this.#stop();
    const { options, operatorKey } = this.#toStart(plan);
    return { ...(await startRuntime({ ...options, ports: this.#ports, migrate })), plan, operatorKey };
  }

  /** The relay has the ports from the first swap on, and holds new connections while no workerd can answer. */
  async #swap(plan: Plan, migrate: boolean): Promise<Running> {
    const { standby, operatorKey } = await this.#load(plan);
    const wanted = plan.workers.map(({ worker: { name } }) => [name, this.#ports[name] ?? 0]);
    const takeOver = async () => {
      await this.#stop();
      const ports = await this.#relay.listen(Object.fromEntries(wanted));
      return { ports, runtime: await standby.takeOver({ migrate }) };
    };
    const taken = takeOver();
    this.#relay.leadTo(taken.then(({ runtime }) => runtime.ports));
    try {
      const { ports, runtime } = await taken;
      const urls = Object.entries(ports).map(([name, port]) => [name, `http://${HOST}:${port}`]);
      return { ...runtime, ports, urls: Object.fromEntries(urls), plan, operatorKey };
    } catch (error) {
      await standby.discard();
      throw error;
    }
  }

  async #stop(): Promise<void> {
    const previous = this.running;
    this.running = undefined;
    await previous?.miniflare.dispose();
  }

  /** Miniflare takes the debugger's port at once, so with a debugger one has to end before the next starts. */
  get #mayOverlap(): boolean {
    return this.#options.inspectorPort === undefined;
  }

  /** A standby that has evaluated every Worker of the plan. */
  async #load(plan: Plan): Promise<Prepared> {
    const prepared = this.#prepared;
    this.#prepared = undefined;
    if (prepared && prepared.fingerprint === this.#fingerprint(plan, prepared.pending)) {
      const [{ status }] = await Promise.allSettled([prepared.standby.load(plan.workers)]);
      // Otherwise it may have died as it waited. If the code is at fault, the next one says so as a start would.
      if (status === "fulfilled") return prepared;
    }
    void prepared?.standby.discard();
    const whole = this.#standBy(plan, []);
    await whole.standby.load(plan.workers);
    return whole;
  }

  #standBy(plan: Plan, pending: string[]): Prepared {
    const { options, operatorKey } = this.#toStart(plan);
    const made = { pending, fingerprint: this.#fingerprint(plan, pending), operatorKey };
    return { ...made, standby: new Standby(options, pending) };
  }

  #toStart(plan: Plan): { options: RuntimeOptions; operatorKey: string } {
    const { persistTo, inspectorPort, onLog, extend } = this.#options;
    const { key, settings, workers } = withOperator(withHubAddress(plan, this.#ports.hub));
    const options: RuntimeOptions = {
      settings,
      workers: extend(workers),
      persistTo,
      inspectorPort,
      forDebugger: inspectorPort !== undefined,
      onLog: ({ message }) => onLog(message),
    };
    return { options, operatorKey: key };
  }

  #fingerprint(plan: Plan, pending: string[]): string {
    return fingerprint(plan, pending) + this.#storageId;
  }

  /** It changes if storage is deleted. A standby would then miss the folders that Miniflare made for it. */
  get #storageId(): string {
    const root = join(this.#options.persistTo, "v3");
    const names = existsSync(root) ? readdirSync(root) : [];
    const folders = names.map((name) => statSync(join(root, name), { throwIfNoEntry: false }));
    return folders.map((folder) => [folder?.ino, folder?.birthtimeMs]).join();
  }

  #portInUse(port: number, cause: unknown): FlotillaError {
    const { inspectorPort } = this.#options;
    const [taken, flag] = messageOf(cause).includes(`:${inspectorPort}`)
      ? [inspectorPort, "--inspector-port"]
      : [port, "--port"];
    const next = `Stop what uses it, or pass ${flag} N.`;
    return new FlotillaError("port_in_use", `Port ${taken} is in use.`, next, { cause });
  }
}

/** The hub has to be told its address before it starts, so the choice cannot be left to workerd. */
export async function freePort(): Promise<number> {
  const server = createServer().listen(0, HOST);
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

/** For links to the console. Only the hub gets it: an agent would name itself by it to outside agents. */
function withHubAddress({ workers, settings }: Plan, port: number | undefined): Plan {
  const addressed = workers.map((each) => {
    const { PUBLIC_URL } = { ...each.worker.options.bindings, ...settings, ...each.settings };
    if (each.worker.kind !== "hub" || !port || String(PUBLIC_URL ?? "").trim()) return each;
    return { ...each, settings: { ...each.settings, PUBLIC_URL: `http://localhost:${port}` } };
  });
  return { workers: addressed, settings };
}
