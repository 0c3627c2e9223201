interface Resources {
  Cpu: { CpuShares: number };
  Memory: { MemoryMB: number };
}

export interface NodeStub {
  ID: string;
  Name: string;
  Datacenter: string;
  NodePool: string;
  NodeClass: string;
  Status: string;
  Drain: boolean;
  SchedulingEligibility: string;
  Drivers: Record<string, { Detected: boolean; Healthy: boolean; HealthDescription: string }> | null;
  NodeResources: Resources;
  ReservedResources: Resources;
}

export interface Node extends NodeStub {
  HTTPAddr: string;
  Attributes: Record<string, string> | null;
  Meta: Record<string, string> | null;
  DrainStrategy: { Deadline: number; ForceDeadline: string } | null;
  Events: { Message: string; Subsystem: string; Timestamp: string }[] | null;
}

export interface NodeUsage {
  NodeID: string;
  Allocations: number;
  CPU: number;
  MemoryMB: number;
}

export interface HostStats {
  Memory: { Total: number; Used: number };
  CPUTicksConsumed: number;
}

export interface Member {
  Name: string;
  Addr: string | null;
  Status: string;
  Tags: Record<string, string> | null;
}

export interface ClusterHealth {
  FailureTolerance: number;
}

export interface NamespaceServices {
  Namespace: string;
  Services: { ServiceName: string; Tags: string[] | null }[];
}

export interface ServiceInstance {
  ID: string;
  Namespace: string;
  JobID: string;
  AllocID: string;
  Address: string;
  Port: number;
  Tags: string[] | null;
  Healthy: boolean;
}

export interface Variable {
  Namespace: string;
  Path: string;
  ModifyIndex: number;
  ModifyTime: number;
  Items?: Record<string, string>;
  Lock?: object;
}

export interface Token {
  AccessorID: string;
  SecretID: string;
  Name: string;
  Type: string;
  Policies: string[] | null;
  Roles: { Name: string }[] | null;
  ExpirationTime?: string | null;
}
