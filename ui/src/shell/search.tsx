import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";

import { Dialog } from "../components/dialog";
import { messageOf } from "../lib/format";
import { navigate } from "../lib/location";
import { find, type Hit } from "./find";

interface Answer {
  text: string;
  hits: Hit[];
  refusal?: string;
}

function useAnswer(text: string): Answer | undefined {
  const [answer, setAnswer] = useState<Answer>();
  useEffect(() => {
    const control = new AbortController();
    find(text, control.signal).then(
      (hits) => setAnswer({ text, hits }),
      (error: unknown) => {
        if (!control.signal.aborted) setAnswer({ text, hits: [], refusal: messageOf(error) });
      },
    );
    return () => control.abort();
  }, [text]);
  return answer;
}

export function Search({ onClose }: { onClose: () => void }): VNode {
  const [typed, setTyped] = useState("");
  const [place, setPlace] = useState(0);
  const [isEntered, setEntered] = useState(false);
  const answer = useAnswer(typed.trim());
  const hits = answer?.hits ?? [];

  // Enter may come before the answer to what was typed.
  const chosen = isEntered && answer?.text === typed.trim() ? hits[place] : undefined;
  useEffect(() => {
    if (!chosen) return;
    navigate(chosen.href);
    onClose();
  }, [chosen, onClose]);

  const onKeyDown = (event: KeyboardEvent) => {
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    setEntered(event.key === "Enter");
    if (!step || hits.length === 0) return;
    event.preventDefault();
    const next = (place + step + hits.length) % hits.length;
    setPlace(next);
    document.getElementById(`hit-${next}`)?.scrollIntoView({ block: "nearest" });
  };

  return (
    <Dialog label="Search" class="search" onClose={onClose}>
      <input
        role="combobox"
        aria-label="Search"
        aria-controls="hits"
        aria-expanded
        aria-activedescendant={`hit-${place}`}
        placeholder="A job, volume, node, variable or ID"
        value={typed}
        onKeyDown={onKeyDown}
        onInput={(event) => {
          setTyped(event.currentTarget.value);
          setPlace(0);
        }}
      />
      <div id="hits" role="listbox">
        {hits.map((hit, index) => (
          <a
            key={hit.href}
            id={`hit-${index}`}
            role="option"
            aria-selected={index === place}
            href={hit.href}
            onClick={onClose}
          >
            <span class="kind">{hit.kind}</span>
            <span>{hit.name}</span>
            <small>{hit.note}</small>
          </a>
        ))}
        {answer && hits.length === 0 && <p class="empty">{answer.refusal ?? "Nothing matches."}</p>}
      </div>
    </Dialog>
  );
}
