import type { VNode } from "preact";

import type { Allocation } from "../../api/types/allocations";
import { Choice } from "../../components/filters";
import { useParameter } from "../../lib/location";

export function taskNames(alloc: Allocation): string[] {
  return alloc.Job.TaskGroups.find((group) => group.Name === alloc.TaskGroup)?.Tasks.map((task) => task.Name) ?? [];
}

export function useChosenTask(alloc: Allocation): string {
  return useParameter("task")[0] || (taskNames(alloc)[0] ?? "");
}

export function TaskChoice({ alloc }: { alloc: Allocation }): VNode {
  return <Choice parameter="task" label="Task" options={taskNames(alloc)} />;
}
