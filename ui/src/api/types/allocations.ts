import type { Job } from "./jobs";

export interface TaskEvent {
  Type: string;
  Time: number;
  DisplayMessage: string;
  FailsTask: boolean;
  ExitCode: number;
}

export interface TaskState {
  State: string;
  Failed: boolean;
  Restarts: number;
  StartedAt: string | null;
  Events: TaskEvent[] | null;
}

export interface AllocationStub {
  ID: string;
  Name: string;
  Namespace: string;
  JobID: string;
  TaskGroup: string;
  NodeID: string;
  NodeName: string;
  DesiredStatus: string;
  ClientStatus: string;
  DeploymentStatus: { Healthy: boolean | null; Canary: boolean } | null;
  TaskStates: Record<string, TaskState> | null;
  CreateTime: number;
  JobVersion?: number;
  Job?: Job;
}

export interface Allocation extends AllocationStub {
  Job: Job;
  DesiredDescription: string;
  PreviousAllocation: string;
  NextAllocation: string;
  AllocatedResources: {
    Tasks: Record<string, { Cpu: { CpuShares: number }; Memory: { MemoryMB: number } }>;
    Shared: { Ports: { Label: string; Value: number; HostIP: string }[] | null };
  };
}

export interface TaskUsage {
  ResourceUsage: { MemoryStats: { RSS: number; Usage: number }; CpuStats: { TotalTicks: number } };
}

export interface AllocationStats {
  Tasks: Record<string, TaskUsage> | null;
}

export interface FileInfo {
  Name: string;
  IsDir: boolean;
  Size: number;
  FileMode: string;
  ModTime: string;
}
