import type { VNode } from "preact";

import { v1, write } from "../../api/client";
import { useLive } from "../../api/live";
import type { Allocation } from "../../api/types/allocations";
import { Action } from "../../components/action";
import { PageHeader, Tabs } from "../../components/page";
import { Loaded } from "../../components/states";
import { shortId } from "../../lib/format";
import { links } from "../../lib/links";
import { Files } from "./files";
import { AllocationBadges, isAlive } from "./list";
import { Logs } from "./logs";
import { AllocationSummary } from "./summary";
import { TerminalTab } from "./terminal";

function Actions({ alloc }: { alloc: Allocation }): VNode {
  const restart = () => write("PUT", v1`client/allocation/${alloc.ID}/restart`, {});
  const stop = () => write("PUT", v1`allocation/${alloc.ID}/stop`);
  return (
    <>
      <Action label="Restart" question={`Restart ${alloc.Name}?`} run={restart} done="Its tasks are restarting.">
        Its running tasks are stopped and started again on the same node.
      </Action>
      <Action label="Stop" kind="danger" question={`Stop ${alloc.Name}?`} run={stop} done="The allocation is stopping.">
        It ends, and the scheduler places a replacement, which may be on another node.
      </Action>
    </>
  );
}

function Tab({ alloc, tab }: { alloc: Allocation; tab: string }): VNode {
  switch (tab) {
    case "logs":
      return <Logs alloc={alloc} />;
    case "fs":
      return <Files allocId={alloc.ID} />;
    case "terminal":
      return <TerminalTab alloc={alloc} />;
    default:
      return <AllocationSummary alloc={alloc} />;
  }
}

export function AllocationPage({ id, tab }: { id: string; tab: string }): VNode {
  const live = useLive<Allocation>(v1`allocation/${id}`);
  const alloc = live.data;
  const trail: [string, string][] = [["Jobs", links.jobs]];
  if (alloc) trail.push([alloc.JobID, links.job(alloc.JobID, alloc.Namespace)]);
  return (
    <>
      <PageHeader title={alloc?.Name ?? shortId(id)} trail={trail} badge={alloc && <AllocationBadges alloc={alloc} />}>
        {alloc && isAlive(alloc) && <Actions alloc={alloc} />}
      </PageHeader>
      <Tabs
        base={links.allocation(id)}
        tabs={[
          ["Summary", ""],
          ["Logs", "/logs"],
          ["Files", "/fs"],
          ["Terminal", "/terminal"],
        ]}
      />
      <Loaded live={live}>{(loaded) => <Tab alloc={loaded} tab={tab} />}</Loaded>
    </>
  );
}
