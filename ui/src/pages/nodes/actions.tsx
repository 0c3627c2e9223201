import type { VNode } from "preact";

import { v1, write } from "../../api/client";
import type { Node } from "../../api/types/cluster";
import { Action } from "../../components/action";

const minuteNs = 60e9;

// As the API has them: 0 for none, and below 0 to stop everything at once.
const deadlines: [string, number][] = [
  ["after 1 hour", 60 * minuteNs],
  ["after 10 minutes", 10 * minuteNs],
  ["after 1 minute", minuteNs],
  ["at once", -1],
  ["never", 0],
];

function Drain({ node }: { node: Node }): VNode {
  const drain = (inputs: FormData) =>
    write("PUT", v1`node/${node.ID}/drain`, {
      DrainSpec: { Deadline: Number(inputs.get("deadline")), IgnoreSystemJobs: inputs.has("keep") },
    });
  return (
    <Action label="Drain" kind="danger" question={`Drain ${node.Name}?`} run={drain} done="The node is draining.">
      <p>Its allocations move to other nodes, and it takes no new ones.</p>
      <label>
        Stop what is left
        <select name="deadline">
          {deadlines.map(([words, deadline]) => (
            <option key={words} value={deadline}>
              {words}
            </option>
          ))}
        </select>
      </label>
      <label>
        <input type="checkbox" name="keep" /> Leave system jobs running
      </label>
    </Action>
  );
}

function CancelDrain({ node }: { node: Node }): VNode {
  const cancel = () => write("PUT", v1`node/${node.ID}/drain`, { DrainSpec: null, MarkEligible: true });
  return (
    <Action label="Stop draining" question={`Stop draining ${node.Name}?`} run={cancel} done="The drain is cancelled.">
      It takes new allocations again. Those that have moved stay where they are.
    </Action>
  );
}

function Eligibility({ node }: { node: Node }): VNode {
  const next = node.SchedulingEligibility === "eligible" ? "ineligible" : "eligible";
  const change = () => write("PUT", v1`node/${node.ID}/eligibility`, { Eligibility: next });
  return (
    <Action label={`Make ${next}`} question={`Make ${node.Name} ${next}?`} run={change} done={`The node is ${next}.`}>
      Only an eligible node gets new allocations. Those that it has keep running.
    </Action>
  );
}

function Fence({ node }: { node: Node }): VNode {
  const fence = () => write("PUT", v1`node/${node.ID}/fence`);
  return (
    <Action label="Fence" kind="danger" question={`Fence ${node.Name}?`} run={fence} done="The node is fenced.">
      <p>
        Its volumes are detached and given to other nodes. If it is still writing to them, their data can be destroyed.
      </p>
      <label>
        <input type="checkbox" required /> I know that this machine is off
      </label>
    </Action>
  );
}

export function NodeActions({ node }: { node: Node }): VNode {
  const isSilent = node.Status === "down" || node.Status === "disconnected";
  return (
    <>
      {!node.Drain && <Eligibility node={node} />}
      {node.Drain ? <CancelDrain node={node} /> : <Drain node={node} />}
      {isSilent && <Fence node={node} />}
    </>
  );
}
