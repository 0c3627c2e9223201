import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { ApiError, v1, withQuery, write } from "../../api/client";
import type { Variable } from "../../api/types/cluster";
import { Notice } from "../../components/states";
import { messageOf } from "../../lib/format";

type Item = [key: string, value: string];

interface Props {
  namespace: string;
  /** Absent for a new variable. */
  original?: Variable;
  onSaved: (path: string) => void;
  onCancel: () => void;
}

/** `cas` is the index that the variable must still have, or 0 if it must not exist. */
async function save(namespace: string, path: string, items: Item[], cas: number): Promise<void> {
  const twice = items.find(([key], place) => items.findIndex(([other]) => other === key) < place);
  if (twice) throw new Error(`The key "${twice[0]}" is there twice.`);
  try {
    await write("PUT", withQuery(v1`var/${path}`, { namespace, cas }), { Items: Object.fromEntries(items) });
  } catch (error) {
    // The body of a conflict is the other variable, with its secrets.
    if (!(error instanceof ApiError) || error.status !== 409) throw error;
    throw new Error(
      cas === 0 ? "A variable has this path already." : "It is locked, or has changed since you began to edit.",
    );
  }
}

export function VariableForm({ namespace, original, onSaved, onCancel }: Props): VNode {
  const [cas] = useState(original?.ModifyIndex ?? 0);
  const [path, setPath] = useState(original?.Path ?? "");
  const [items, setItems] = useState<Item[]>(original ? Object.entries(original.Items ?? {}) : [["", ""]]);
  const [refusal, setRefusal] = useState("");
  const submit = (event: Event) => {
    event.preventDefault();
    save(namespace, path, items, cas).then(
      () => onSaved(path),
      (error: unknown) => setRefusal(messageOf(error)),
    );
  };
  return (
    <form class="panel card" onSubmit={submit}>
      <label>
        Path
        <input
          class="mono grow"
          required
          disabled={original !== undefined}
          value={path}
          onInput={(event) => setPath(event.currentTarget.value)}
        />
        <small>in namespace {namespace}</small>
      </label>
      {items.map(([key, value], place) => (
        <div key={place} class="item">
          <input
            class="mono"
            aria-label="Key"
            placeholder="Key"
            required
            value={key}
            onInput={(event) => setItems(items.with(place, [event.currentTarget.value, value]))}
          />
          <textarea
            class="mono"
            aria-label="Value"
            placeholder="Value"
            rows={Math.min(value.split("\n").length, 12)}
            spellcheck={false}
            value={value}
            onInput={(event) => setItems(items.with(place, [key, event.currentTarget.value]))}
          />
          <button type="button" onClick={() => setItems(items.toSpliced(place, 1))}>
            Remove
          </button>
        </div>
      ))}
      {refusal && <Notice tone="bad">{refusal}</Notice>}
      <div class="toolbar">
        <button class="primary">Save</button>
        <button type="button" onClick={() => setItems([...items, ["", ""]])}>
          Add an item
        </button>
        <button type="button" onClick={onCancel}>
          Cancel
        </button>
      </div>
    </form>
  );
}
