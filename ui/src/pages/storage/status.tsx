import type { VNode } from "preact";

import type { PluginCounts, VolumeStub } from "../../api/types/storage";
import { Badge } from "../../components/badge";

function volumeState(volume: VolumeStub): string {
  if (volume.Intent !== "none") return volume.Intent.replace("-offline", "");
  if (!volume.Schedulable) return "unavailable";
  return volume.CurrentReaders + volume.CurrentWriters > 0 ? "claimed" : "free";
}

export function VolumeBadge({ volume }: { volume: VolumeStub }): VNode {
  return <Badge word={volumeState(volume)} />;
}

function pluginState(plugin: PluginCounts): string {
  if (plugin.NodesHealthy === 0 || (plugin.ControllerRequired && plugin.ControllersHealthy === 0)) return "unavailable";
  const isWhole =
    plugin.NodesHealthy >= plugin.NodesExpected && plugin.ControllersHealthy >= plugin.ControllersExpected;
  return isWhole ? "healthy" : "degraded";
}

export function PluginBadge({ plugin }: { plugin: PluginCounts }): VNode {
  return <Badge word={pluginState(plugin)} />;
}

export function controllersOf(plugin: PluginCounts): string {
  return plugin.ControllerRequired
    ? `${plugin.ControllersHealthy} of ${plugin.ControllersExpected} healthy`
    : "none needed";
}

export function nodesOf(plugin: PluginCounts): string {
  return `${plugin.NodesHealthy} of ${plugin.NodesExpected} healthy`;
}
