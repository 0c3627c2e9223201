export interface GroupSummary {
  Queued: number;
  Starting: number;
  Running: number;
  Complete: number;
  Failed: number;
  Lost: number;
  Unknown: number;
}

export interface JobSummary {
  Summary: Record<string, GroupSummary> | null;
  Children: { Pending: number; Running: number; Dead: number } | null;
}

interface JobBasics {
  ID: string;
  Name: string;
  Namespace: string;
  ParentID: string | null;
  Type: string;
  Priority: number;
  NodePool: string;
  Status: string;
  Stop: boolean;
  SubmitTime: number;
  JobModifyIndex: number;
}

export interface JobStub extends JobBasics {
  Periodic: boolean;
  ParameterizedJob: boolean;
  JobSummary: JobSummary | null;
}

export interface TaskGroup {
  Name: string;
  Count: number;
  Tasks: { Name: string; Driver: string }[];
  Volumes: Record<string, { Type: string; Source: string; PerAlloc: boolean }> | null;
}

export interface Job extends JobBasics {
  Version: number;
  Stable: boolean;
  Dispatched: boolean;
  Datacenters: string[] | null;
  TaskGroups: TaskGroup[];
  Meta: Record<string, string> | null;
  Periodic: { Spec: string | null; Specs: string[] | null } | null;
  ParameterizedJob: object | null;
  VersionTag?: { Name: string } | null;
  UI: { Description: string; Links: { Label: string; URL: string }[] | null } | null;
}

export interface Submission {
  Source: string;
  Format: string;
  VariableFlags?: Record<string, string> | null;
  Variables: string;
}

export type DiffType = "None" | "Added" | "Deleted" | "Edited";

export interface FieldDiff {
  Type: DiffType;
  Name: string;
  Old: string;
  New: string;
  Annotations: string[] | null;
}

/** Of a job, a group, a task or any block. */
export interface Diff {
  Type: DiffType;
  Name?: string;
  Fields: FieldDiff[] | null;
  Objects: Diff[] | null;
  TaskGroups?: Diff[] | null;
  Tasks?: Diff[] | null;
  Annotations?: string[] | null;
}

export interface PlacementMetrics {
  NodesEvaluated: number;
  CoalescedFailures: number;
  ConstraintFiltered: Record<string, number> | null;
  DimensionExhausted: Record<string, number> | null;
}

export interface Plan {
  JobModifyIndex: number;
  Diff: Diff | null;
  Annotations: { DesiredTGUpdates: Record<string, Record<string, number>> | null };
  FailedTGAllocs: Record<string, PlacementMetrics> | null;
  Warnings: string;
}

export interface DeploymentGroup {
  DesiredTotal: number;
  DesiredCanaries: number;
  PlacedAllocs: number;
  HealthyAllocs: number;
  UnhealthyAllocs: number;
  Promoted: boolean;
  AutoRevert: boolean;
}

export interface Deployment {
  ID: string;
  Namespace: string;
  JobID: string;
  JobVersion: number;
  Status: string;
  StatusDescription: string;
  TaskGroups: Record<string, DeploymentGroup> | null;
  ModifyTime: number;
}
