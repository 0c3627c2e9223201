import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { v1, withQuery } from "../api/client";
import { useLive } from "../api/live";
import type { Deployment } from "../api/types/jobs";
import type { Explanation } from "../api/types/why";
import { PageHeader, Section } from "../components/page";
import { Loaded, Notice } from "../components/states";
import { ExplanationCard, explanationWait } from "../components/why";
import { useNamespace } from "../lib/namespace";
import { DeploymentCard } from "./jobs/deployment-card";
import { Capacity, useLoads } from "./nodes/capacity";

const shownAtFirst = 8;

function Attention({ explanations }: { explanations: Explanation[] }): VNode {
  const [showsAll, setShowsAll] = useState(false);
  if (explanations.length === 0) return <Notice tone="good">Nothing needs attention.</Notice>;
  const shown = showsAll ? explanations : explanations.slice(0, shownAtFirst);
  return (
    <>
      {shown.map((one) => (
        <ExplanationCard key={JSON.stringify(one.Subject)} explanation={one} />
      ))}
      {shown.length < explanations.length && (
        <button onClick={() => setShowsAll(true)}>Show {explanations.length - shown.length} more</button>
      )}
    </>
  );
}

function ActiveDeployments({ namespace }: { namespace: string }): VNode | null {
  const filter = 'Status == "running" or Status == "paused"';
  const query = { namespace, filter, reverse: true, per_page: shownAtFirst };
  const { data } = useLive<Deployment[]>(withQuery(v1`deployments`, query));
  if (!data?.length) return null;
  return (
    <Section title="Rolling out">
      {data.map((deployment) => (
        <DeploymentCard key={deployment.ID} deployment={deployment} />
      ))}
    </Section>
  );
}

export function OverviewPage(): VNode {
  const namespace = useNamespace();
  const attention = useLive<Explanation[] | null>(withQuery(v1`why`, { namespace }), explanationWait);
  const loads = useLoads();
  return (
    <>
      <PageHeader title="Overview" />
      <Section title="Needs attention">
        <Loaded live={attention}>{(explanations) => <Attention explanations={explanations ?? []} />}</Loaded>
      </Section>
      <ActiveDeployments namespace={namespace} />
      <Section title="Cluster">
        <Loaded live={loads}>{(nodes) => <Capacity loads={nodes} />}</Loaded>
      </Section>
    </>
  );
}
