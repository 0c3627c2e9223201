import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { anyContains } from "../../api/filter";
import { useLive } from "../../api/live";
import type { HostVolume, PluginStub, VolumeStub } from "../../api/types/storage";
import { Badge } from "../../components/badge";
import { contains, TextFilter } from "../../components/filters";
import { PageHeader, Section } from "../../components/page";
import { PagedTable } from "../../components/paged-table";
import { NodeLink } from "../../components/references";
import { Loaded } from "../../components/states";
import { type Column, Table } from "../../components/table";
import { bytes, countOf } from "../../lib/format";
import { links } from "../../lib/links";
import { useParameter } from "../../lib/location";
import { useNamespace } from "../../lib/namespace";
import { controllersOf, nodesOf, PluginBadge, VolumeBadge } from "./status";

function usersOf({ CurrentWriters: writers, CurrentReaders: readers }: VolumeStub): string {
  return [writers > 0 && countOf(writers, "writer"), readers > 0 && countOf(readers, "reader")]
    .filter(Boolean)
    .join(", ");
}

const volumeColumns: Column<VolumeStub>[] = [
  { title: "Volume", cell: ({ ID, Namespace }) => <a href={links.volume(ID, Namespace)}>{ID}</a> },
  { title: "Status", cell: (volume) => <VolumeBadge volume={volume} /> },
  { title: "Used by", cell: usersOf },
  { title: "Size", cell: ({ Capacity }) => Capacity > 0 && bytes(Capacity), minor: true },
  { title: "Plugin", cell: ({ PluginID }) => <a href={links.plugin(PluginID)}>{PluginID}</a>, minor: true },
  { title: "Namespace", cell: (volume) => volume.Namespace, minor: true },
];

const pluginColumns: Column<PluginStub>[] = [
  { title: "Plugin", cell: ({ ID }) => <a href={links.plugin(ID)}>{ID}</a> },
  { title: "Status", cell: (plugin) => <PluginBadge plugin={plugin} /> },
  { title: "Controllers", cell: controllersOf, minor: true },
  { title: "Nodes", cell: nodesOf },
  { title: "Provider", cell: (plugin) => `${plugin.Provider} ${plugin.Version}`, minor: true },
];

const hostVolumeColumns: Column<HostVolume>[] = [
  { title: "Volume", cell: (volume) => volume.Name },
  { title: "Status", cell: (volume) => <Badge word={volume.State} /> },
  { title: "Node", cell: (volume) => <NodeLink id={volume.NodeID} /> },
  { title: "Size", cell: ({ CapacityBytes }) => CapacityBytes > 0 && bytes(CapacityBytes), minor: true },
  { title: "Namespace", cell: (volume) => volume.Namespace, minor: true },
];

export function VolumeTable({ pluginId }: { pluginId?: string }): VNode {
  const [text] = useParameter("q");
  const query = {
    type: "csi",
    namespace: useNamespace(),
    plugin_id: pluginId,
    filter: anyContains(["ID", "ExternalID"], text),
  };
  const invitation = (
    <>
      No volumes yet. <code>berth volume create</code> makes one.
    </>
  );
  return (
    <PagedTable
      target={withQuery(v1`volumes`, query)}
      columns={volumeColumns}
      keyOf={({ ID, Namespace }) => links.volume(ID, Namespace)}
      empty={text ? "No volume matches." : invitation}
    />
  );
}

function HostVolumes(): VNode | null {
  const [text] = useParameter("q");
  const { data } = useLive<HostVolume[] | null>(withQuery(v1`volumes`, { type: "host", namespace: useNamespace() }));
  if (!data?.length) return null;
  const rows = data.filter((volume) => contains(volume.Name, text));
  return (
    <Section title="Host volumes">
      <Table rows={rows} columns={hostVolumeColumns} keyOf={(volume) => volume.ID} empty="No host volume matches." />
    </Section>
  );
}

export function StoragePage(): VNode {
  const plugins = useLive<PluginStub[] | null>(v1`plugins?type=csi`);
  return (
    <>
      <PageHeader title="Storage">
        <TextFilter label="Filter volumes" />
      </PageHeader>
      <Section title="Volumes">
        <VolumeTable />
      </Section>
      <Section title="Plugins">
        <Loaded live={plugins}>
          {(rows) => (
            <Table
              rows={rows ?? []}
              columns={pluginColumns}
              keyOf={(plugin) => plugin.ID}
              empty="No CSI plugin runs."
            />
          )}
        </Loaded>
      </Section>
      <HostVolumes />
    </>
  );
}
