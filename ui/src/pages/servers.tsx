import type { VNode } from "preact";

import { v1 } from "../api/client";
import { useLive } from "../api/live";
import type { ClusterHealth, Member } from "../api/types/cluster";
import { Badge } from "../components/badge";
import { PageHeader } from "../components/page";
import { Loaded, Notice } from "../components/states";
import { Table } from "../components/table";
import { countOf } from "../lib/format";

function rpcAddress({ Addr, Tags }: Member): string {
  const host = Tags?.rpc_addr ?? Addr ?? "";
  return `${host.includes(":") ? `[${host}]` : host}:${Tags?.port ?? ""}`;
}

export function ServersPage(): VNode {
  const members = useLive<{ Members: Member[] }>(v1`agent/members`);
  const leader = useLive<string>(v1`status/leader?stale`).data;
  const health = useLive<ClusterHealth>(v1`operator/autopilot/health`).data;
  return (
    <>
      <PageHeader title="Servers" />
      {leader === "" && <Notice tone="bad">There is no leader, so nothing can be changed.</Notice>}
      <Loaded live={members}>
        {({ Members }) => (
          <Table
            rows={Members}
            keyOf={(member) => member.Name}
            empty="This agent knows no server."
            columns={[
              { title: "Server", cell: (member) => <strong>{member.Name}</strong> },
              { title: "Status", cell: (member) => <Badge word={member.Status} /> },
              {
                title: "Role",
                cell: (member) => <Badge word={rpcAddress(member) === leader ? "leader" : "follower"} />,
              },
              { title: "Address", cell: (member) => <code>{rpcAddress(member)}</code>, minor: true },
              { title: "Datacenter", cell: (member) => member.Tags?.dc, minor: true },
            ]}
          />
        )}
      </Loaded>
      {health && (
        <p class="muted">
          {health.FailureTolerance > 0
            ? `The cluster can lose ${countOf(health.FailureTolerance, "server")} and still take changes.`
            : "No server can be spared: without one, tasks go on but nothing can be changed."}
        </p>
      )}
    </>
  );
}
