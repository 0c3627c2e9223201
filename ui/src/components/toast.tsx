import type { VNode } from "preact";
import { useEffect } from "preact/hooks";

import { Cell, useCell } from "../lib/cell";

const latest = new Cell<{ text: string; tone: "good" | "bad" } | undefined>(undefined);
const goodNewsMs = 4000;

/** Bad news stays until it is dismissed. */
export function announce(text: string, tone: "good" | "bad" = "good"): void {
  latest.set({ text, tone });
}

export function Toast(): VNode {
  const toast = useCell(latest);
  useEffect(() => {
    if (toast?.tone !== "good") return undefined;
    const timer = setTimeout(() => latest.set(undefined), goodNewsMs);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <div aria-live="polite">
      {toast && (
        <div class={`toast notice ${toast.tone}`}>
          <span class="verbatim">{toast.text}</span>
          <button onClick={() => latest.set(undefined)}>Dismiss</button>
        </div>
      )}
    </div>
  );
}
