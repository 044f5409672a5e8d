import { count } from "../../../../kernel/trace/format.ts";
import type { AgentMember, Member, ToolsMember } from "../../members.ts";
import type { Fleet } from "../data/fleet.ts";
import { pathOf } from "../data/http.ts";
import { link, type Route } from "../data/route.ts";
import { Empty, PageHead, Problem } from "../parts/basics.tsx";
import { FleetMap } from "../parts/fleet-map.tsx";

function Names({ label, names = [] }: { label: string; names?: string[] }) {
  if (names.length === 0) return null;
  return (
    <p class="names">
      <span class="muted">{label}</span>
      {names.map((name, index) => (
        <span key={index} class="chip">
          {name}
        </span>
      ))}
    </p>
  );
}

function AgentFacts({ agent, full }: { agent: AgentMember; full: boolean }) {
  const { name, load, delegates = [], toolServers = [] } = agent;
  const skills = [...(agent.skills ?? []), ...(agent.extendedSkills ?? [])];
  return (
    <>
      {full ? (
        <dl>
          {skills.flatMap((skill) => [
            <dt key={`name ${skill.id}`}>
              Skill <span class="chip">{skill.name}</span>
            </dt>,
            <dd key={`about ${skill.id}`}>{skill.description}</dd>,
          ])}
        </dl>
      ) : (
        <Names label="Skills" names={skills.map((skill) => skill.name)} />
      )}
      <Names label="Calls" names={[...delegates, ...toolServers]} />
      {full && <Names label="Takes" names={agent.inputModes} />}
      {full && <Names label="Gives" names={agent.outputModes} />}
      <footer class="row">
        {agent.access !== "siblings" && (
          <>
            <a href={link("chat", name)}>Chat</a>
            <a href={`${link("tasks")}?agent=${name}`}>Tasks</a>
            <a
              href={`${pathOf("agents", name)}/.well-known/agent-card.json?A2A-Version=1.0`}
              target="_blank"
              rel="noopener"
            >
              Card
            </a>
          </>
        )}
        {load && (
          <small class="muted push">
            {load.active} active · {load.waiting} waiting · {load.total.toLocaleString("en")} in all
          </small>
        )}
      </footer>
    </>
  );
}

function ToolsFacts({ server }: { server: ToolsMember }) {
  return (
    <>
      <Names label="Tools" names={server.tools} />
      <footer class="row">
        {server.access !== "siblings" && <a href={link("tools", server.name)}>Try its tools</a>}
        <small class="muted push">Tool server</small>
      </footer>
    </>
  );
}

function MemberCard({ member, full }: { member: Member; full: boolean }) {
  const { kind, name, access, problem } = member;
  return (
    <article class="card member" aria-label={name}>
      <header class="row">
        <h2>
          <a href={link("fleet", kind, name)}>{name}</a>
        </h2>
        {full && <span class="muted">{member.version}</span>}
        {access === "siblings" && <span class="chip">siblings only</span>}
        {access === "public" && <span class="chip">public</span>}
        <span class={problem ? "badge push failed" : "badge push completed"}>
          {problem ? "down" : "healthy"}
        </span>
      </header>
      <p class="muted">{member.description}</p>
      <Problem error={problem} />
      {member.kind === "agent" ? <AgentFacts agent={member} full={full} /> : <ToolsFacts server={member} />}
    </article>
  );
}

export function FleetView({ fleet: { members }, route }: { fleet: Fleet; route: Route }) {
  const selected = members.find(({ kind, name }) => kind === route.names[0] && name === route.names[1]);
  const agents = members.filter(({ kind }) => kind === "agent").length;
  const sizes = `${count(agents, "agent")} and ${count(members.length - agents, "tool server")}`;
  if (members.length === 0) {
    return (
      <Empty icon="fleet" title="No agents yet">
        Add one with <code>flotilla add agent NAME</code>.
      </Empty>
    );
  }
  return (
    <div class="page">
      <PageHead title="Fleet" about={`${sizes}. An arrow shows who may call whom.`}>
        {selected && <a href={link("fleet")}>Show all</a>}
      </PageHead>
      <FleetMap members={members} selected={selected} />
      <div class={selected ? undefined : "grid"}>
        {(selected ? [selected] : members).map((member) => (
          <MemberCard key={`${member.kind} ${member.name}`} member={member} full={selected !== undefined} />
        ))}
      </div>
    </div>
  );
}
