export interface Setback {
  Error: string;
  Failures: number;
  NextRetry: string | null;
}

export interface PluginCounts {
  ControllerRequired: boolean;
  ControllersHealthy: number;
  ControllersExpected: number;
  NodesHealthy: number;
  NodesExpected: number;
}

export interface VolumeStub extends PluginCounts {
  ID: string;
  Namespace: string;
  ExternalID: string;
  PluginID: string;
  Capacity: number;
  Intent: string;
  Schedulable: boolean;
  AccessMode: string;
  CurrentReaders: number;
  CurrentWriters: number;
}

export interface Claim {
  ID: string;
  Namespace: string;
  JobID: string;
  AllocID: string;
  NodeID: string;
  NodeName: string;
  ReadOnly: boolean;
  Step: "waiting" | "admitted" | "granted" | "withdrawn" | "revoked";
  WaitsFor: string;
  Failover: string;
  Mount: {
    Step: string;
    WaitsFor: string;
    Setback: Setback;
    Ailment: string;
    Usage: { TotalBytes: number; UsedBytes: number } | null;
  };
}

export interface Attachment {
  ID: string;
  NodeID: string;
  NodeName: string;
  Step: "attaching" | "attached" | "releasing" | "detaching";
  WaitsFor: string;
  Setback: Setback;
}

export interface Volume extends VolumeStub {
  RequestedCapabilities: { AccessMode: string; AttachmentMode: string }[] | null;
  Topologies: { Segments: Record<string, string> | null }[] | null;
  Claims: Claim[] | null;
  Attachments: Attachment[] | null;
}

export type VolumeEventKind =
  | "registered"
  | "expanded"
  | "claimed"
  | "attached"
  | "mounted"
  | "moved"
  | "withdrawn"
  | "released"
  | "detached"
  | "failed"
  | "ailing"
  | "node-silent"
  | "fenced";

export interface VolumeEvent {
  Namespace: string;
  Serial: number;
  Kind: VolumeEventKind;
  NodeID: string;
  NodeName: string;
  JobID: string;
  AllocID: string;
  Step: string;
  Detail: string;
  FromNode: string;
  Repeats: number;
  CreateTime: number;
  ModifyTime: number;
}

export interface HostVolume {
  ID: string;
  Name: string;
  Namespace: string;
  NodeID: string;
  PluginID: string;
  CapacityBytes: number;
  State: string;
}

export interface PluginStub extends PluginCounts {
  ID: string;
  Provider: string;
  Version: string;
}

export interface PluginInstance {
  AllocID: string;
  Healthy: boolean;
  State: string;
  HealthDescription: string;
  UpdateTime: string;
}

export interface Plugin extends PluginStub {
  Controllers: Record<string, PluginInstance> | null;
  Nodes: Record<string, PluginInstance> | null;
}
