import type { VNode } from "preact";

export type Tone = "good" | "busy" | "warn" | "bad" | "plain";

const wordsByTone: [Tone, string][] = [
  ["good", "running ready successful healthy alive claimed mounted attached stable"],
  ["busy", "pending initializing starting deploying attaching mounting creating expanding canary leader current"],
  ["warn", "waiting paused draining ineligible disconnected unknown degraded stopping releasing detaching deleting"],
  ["bad", "failed lost down stuck unhealthy broken unavailable fenced"],
];

function toneOf(word: string): Tone {
  return wordsByTone.find(([, words]) => words.split(" ").includes(word))?.[0] ?? "plain";
}

export function Badge({ word }: { word: string }): VNode {
  return <span class={`badge ${toneOf(word)}`}>{word}</span>;
}

export function Tags({ tags }: { tags: string[] | null }): VNode {
  return (
    <span class="tags">
      {tags?.map((tag, place) => (
        <span key={place} class="tag">
          {tag}
        </span>
      ))}
    </span>
  );
}
