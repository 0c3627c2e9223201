import type { VNode } from "preact";

import type { Attachment, Claim, Setback, Volume } from "../../api/types/storage";
import { Badge } from "../../components/badge";
import { AllocationLink, JobLink, NodeLink } from "../../components/references";
import { Table } from "../../components/table";
import { Ago } from "../../components/time";
import { countOf } from "../../lib/format";

interface User {
  id: string;
  nodeId: string;
  nodeName: string;
  claim?: Claim;
  state: string;
  note: string;
  setback: Setback;
}

function claimState(claim: Claim): string {
  if (claim.Step === "granted") return claim.Mount.Step === "published" ? "mounted" : "mounting";
  return { waiting: "waiting", admitted: "waiting", withdrawn: "releasing", revoked: "fenced" }[claim.Step];
}

function fromClaim(claim: Claim): User {
  const wait = claim.WaitsFor || claim.Mount.WaitsFor;
  const failover = claim.Failover && `If the node goes silent, ${claim.Failover}.`;
  return {
    id: claim.ID,
    nodeId: claim.NodeID,
    nodeName: claim.NodeName,
    claim,
    state: claimState(claim),
    note: claim.Mount.Ailment || wait || failover,
    setback: claim.Mount.Setback,
  };
}

function fromAttachment({ ID, NodeID, NodeName, Step, WaitsFor, Setback }: Attachment): User {
  return { id: ID, nodeId: NodeID, nodeName: NodeName, state: Step, note: WaitsFor, setback: Setback };
}

function Holder({ claim }: { claim: Claim | undefined }): VNode {
  if (!claim) return <span class="muted">the disk's attachment</span>;
  return (
    <>
      <JobLink id={claim.JobID} namespace={claim.Namespace} /> <AllocationLink id={claim.AllocID} />{" "}
      {claim.ReadOnly && <span class="tag">read-only</span>}
    </>
  );
}

function Note({ user: { note, setback } }: { user: User }): VNode {
  if (!setback.Error) return <span class="muted">{note}</span>;
  return (
    <>
      <span class="text-bad">{setback.Error}</span>{" "}
      <small>
        {countOf(setback.Failures, "failure")}
        {setback.NextRetry && ["; next try ", <Ago key="retry" time={setback.NextRetry} />]}
      </small>
    </>
  );
}

/** The claims, and the attachments that they do not already imply. */
export function Users({ volume }: { volume: Volume }): VNode {
  const claims = volume.Claims ?? [];
  const isImplied = (one: Attachment) => one.Step === "attached" && claims.some((claim) => claim.NodeID === one.NodeID);
  const attachments = (volume.Attachments ?? []).filter((one) => !isImplied(one));
  return (
    <Table
      rows={[...claims.map(fromClaim), ...attachments.map(fromAttachment)]}
      keyOf={(user) => user.id}
      empty="No allocation uses this volume, and it is attached nowhere."
      columns={[
        { title: "Node", cell: (user) => <NodeLink id={user.nodeId} name={user.nodeName} /> },
        { title: "State", cell: (user) => <Badge word={user.state} /> },
        { title: "Holder", cell: (user) => <Holder claim={user.claim} /> },
        { title: "Note", prose: true, cell: (user) => <Note user={user} /> },
      ]}
    />
  );
}
