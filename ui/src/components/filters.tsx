import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

import { setParameters, useParameter } from "../lib/location";

const typingPauseMs = 200;

/** Edits the parameter `q`. */
export function TextFilter({ label }: { label: string }): VNode {
  const [applied] = useParameter("q");
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(() => {
      setParameters({ q: typed });
      setTyped(undefined);
    }, typingPauseMs);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={typed ?? applied}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

interface ChoiceProps {
  parameter: string;
  label: string;
  options: string[];
  /** What it means to choose none. Without it, the first option is the default. */
  any?: string;
}

export function Choice({ parameter, label, options, any }: ChoiceProps): VNode {
  const [value, setValue] = useParameter(parameter);
  return (
    <select
      aria-label={label}
      value={value || (any ? "" : options[0])}
      onChange={(event) => setValue(event.currentTarget.value)}
    >
      {any && <option value="">{any}</option>}
      {options.map((option) => (
        <option key={option} value={option}>
          {option}
        </option>
      ))}
    </select>
  );
}

export function contains(text: string, wanted: string): boolean {
  return text.toLowerCase().includes(wanted.toLowerCase());
}
