// Holds a fleet's ports, and passes each connection on to whichever workerd now runs it. workerd takes its ports
// before it loads any code, so one that loads beside its predecessor cannot have the same.
import { once } from "node:events";
import { type AddressInfo, connect, createServer, type Server, type Socket } from "node:net";
import { pipeline } from "node:stream";
import { HOST } from "./runtime.ts";

/** By Worker name. */
type Ports = Record<string, number>;

const AS_IT_COMES = { allowHalfOpen: true, noDelay: true };

export class Relay {
  readonly #servers = new Map<string, Server>();
  #targets: Promise<Ports> = Promise.resolve({});

  /** New connections wait for these ports. If the promise rejects, they are closed. */
  leadTo(targets: Promise<Ports>): void {
    this.#targets = targets.catch(() => ({}));
  }

  /** Listens for these Workers and no others, and gives the ports. 0 lets the system choose. */
  async listen(ports: Ports): Promise<Ports> {
    for (const [name, server] of this.#servers) {
      if (name in ports) continue;
      server.close();
      this.#servers.delete(name);
    }
    const bound: Ports = {};
    for (const [name, port] of Object.entries(ports)) {
      const server =
        this.#servers.get(name) ?? createServer(AS_IT_COMES, (client) => this.#pass(client, name));
      if (!server.listening) await once(server.listen(port, HOST), "listening");
      this.#servers.set(name, server);
      bound[name] = (server.address() as AddressInfo).port;
    }
    return bound;
  }

  async #pass(client: Socket, name: string): Promise<void> {
    client.on("error", () => undefined);
    const port = (await this.#targets)[name];
    if (port && !client.destroyed)
      pipeline(client, connect({ ...AS_IT_COMES, host: HOST, port }), client, () => undefined);
    else client.destroy();
  }
}
