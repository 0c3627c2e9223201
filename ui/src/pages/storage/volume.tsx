import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { useLive } from "../../api/live";
import type { Volume, VolumeEvent } from "../../api/types/storage";
import { Meter } from "../../components/meter";
import { Facts, PageHeader, Section } from "../../components/page";
import { Loaded } from "../../components/states";
import { Why } from "../../components/why";
import { bytes } from "../../lib/format";
import { links } from "../../lib/links";
import { History } from "./history";
import { VolumeBadge } from "./status";
import { Timeline } from "./timeline";
import { Users } from "./users";

function VolumeFacts({ volume }: { volume: Volume }): VNode {
  const usage = volume.Claims?.find((claim) => claim.Mount.Usage?.TotalBytes)?.Mount.Usage;
  const segments = volume.Topologies?.flatMap((topology) => Object.entries(topology.Segments ?? {}));
  return (
    <Facts
      facts={{
        Plugin: <a href={links.plugin(volume.PluginID)}>{volume.PluginID}</a>,
        Namespace: volume.Namespace,
        "External ID": volume.ExternalID && <code>{volume.ExternalID}</code>,
        Access: volume.AccessMode || volume.RequestedCapabilities?.map((one) => one.AccessMode).join(", "),
        Topology: segments?.map((segment) => segment.join("=")).join(", "),
        Size: volume.Capacity > 0 && bytes(volume.Capacity),
        Filled: usage && <Meter used={usage.UsedBytes} total={usage.TotalBytes} format={bytes} />,
      }}
    />
  );
}

function Story({ volume }: { volume: Volume }): VNode {
  const live = useLive<VolumeEvent[] | null>(
    withQuery(v1`volume/csi/${volume.ID}/history`, { namespace: volume.Namespace }),
  );
  return (
    <>
      {live.data && (
        <Section title="Timeline">
          <Timeline volume={volume} events={live.data} />
        </Section>
      )}
      <Section title="Now">
        <Users volume={volume} />
      </Section>
      <Section title="History">
        <Loaded live={live}>{(events) => <History events={events ?? []} />}</Loaded>
      </Section>
    </>
  );
}

export function VolumePage({ id, namespace }: { id: string; namespace: string }): VNode {
  const live = useLive<Volume>(withQuery(v1`volume/csi/${id}`, { namespace }));
  return (
    <>
      <PageHeader
        title={id}
        trail={[["Storage", links.storage]]}
        badge={live.data && <VolumeBadge volume={live.data} />}
      />
      <Loaded live={live}>
        {(volume) => (
          <>
            <Why kind="volume" id={id} namespace={namespace} />
            <VolumeFacts volume={volume} />
            <Story volume={volume} />
          </>
        )}
      </Loaded>
    </>
  );
}
