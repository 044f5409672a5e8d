/** Who a request is from. Never holds a credential, so it can follow a delegation and be stored. */
export interface Caller {
  /** Owns tasks: a key's name, or one made from a token's issuer and subject. */
  id: string;
  /** The agents and tool servers that it may call itself. Absent means all of them. */
  allow?: string[];
  /** What it may do beyond its own tasks, such as `operator`. */
  roles?: string[];
  /** Came to a public agent with no credential. Strangers share one `id` and are told apart by task ids. */
  stranger?: boolean;
}

export function mayCall(caller: Caller, name: string): boolean {
  return caller.allow?.includes(name) ?? true;
}

/** Who may call an agent or a tool server from outside the fleet: key holders, anyone, or nobody. */
export type Access = "keys" | "public" | "siblings";
