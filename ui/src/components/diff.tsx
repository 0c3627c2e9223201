import type { VNode } from "preact";

import type { Diff, DiffType, FieldDiff } from "../api/types/jobs";

const signs: Record<DiffType, string> = { None: " ", Added: "+", Deleted: "−", Edited: "~" };

// The API gives these in nanoseconds.
const durationField = /(Time|Timeout|Deadline|Delay|Interval|Stagger|Splay|Grace|TTL|After)$/;

function shown(name: string, value: string): string {
  return durationField.test(name) && /^\d+000000$/.test(value) ? `${Number(value) / 1e9}s` : `"${value}"`;
}

function Notes({ notes }: { notes?: string[] | null }): VNode | null {
  return notes?.length ? <em> ({notes.join(", ")})</em> : null;
}

function Field({ field }: { field: FieldDiff }): VNode {
  return (
    <li>
      <span class={`sign ${field.Type}`}>{signs[field.Type]}</span>
      {field.Name}: {field.Type !== "Added" && <del>{shown(field.Name, field.Old)}</del>}
      {field.Type === "Edited" && " → "}
      {field.Type !== "Deleted" && <ins>{shown(field.Name, field.New)}</ins>}
      <Notes notes={field.Annotations} />
    </li>
  );
}

function changed<T extends { Type: DiffType }>(parts?: T[] | null): T[] {
  return parts?.filter((part) => part.Type !== "None") ?? [];
}

function Changes({ diff }: { diff: Diff }): VNode {
  const blocks = (parts: Diff[] | null | undefined, noun: string) =>
    changed(parts).map((part, place) => (
      <li key={noun + String(place)}>
        <span class={`sign ${part.Type}`}>{signs[part.Type]}</span>
        <strong>
          {noun}
          {part.Name}
        </strong>
        <Notes notes={part.Annotations} />
        <Changes diff={part} />
      </li>
    ));
  return (
    <ul>
      {changed(diff.Fields).map((field, place) => (
        <Field key={place} field={field} />
      ))}
      {blocks(diff.Objects, "")}
      {blocks(diff.TaskGroups, "group ")}
      {blocks(diff.Tasks, "task ")}
    </ul>
  );
}

export function DiffView({ diff }: { diff: Diff }): VNode {
  return <div class="diff">{diff.Type === "None" ? "Nothing differs." : <Changes diff={diff} />}</div>;
}
