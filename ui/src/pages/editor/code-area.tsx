import type { VNode } from "preact";
import { useRef } from "preact/hooks";

import type { Problem } from "./problems";

interface Props {
  label: string;
  text: string;
  leastRows: number;
  problems: Problem[];
  onChange: (text: string) => void;
}

/** A text area with line numbers. It grows with its text, so that the marks need follow no scrolling. */
export function CodeArea({ label, text, leastRows, problems, onChange }: Props): VNode {
  const area = useRef<HTMLTextAreaElement>(null);
  const lines = text.split("\n");
  const goTo = ({ line, column }: Problem) => {
    const offset = lines.slice(0, line - 1).reduce((total, earlier) => total + earlier.length + 1, column - 1);
    area.current?.setSelectionRange(offset, offset);
    area.current?.focus({ preventScroll: true });
    area.current?.parentElement?.querySelector(`[data-line="${line}"]`)?.scrollIntoView({ block: "center" });
  };
  return (
    <>
      <div class="code-area card">
        {problems.map(({ line }, place) => (
          <div key={place} class="mark" data-line={line} style={{ "--line-number": line }} />
        ))}
        <pre aria-hidden="true">{lines.map((_, index) => index + 1).join("\n")}</pre>
        <textarea
          ref={area}
          aria-label={label}
          aria-invalid={problems.length > 0}
          rows={Math.max(lines.length + 1, leastRows)}
          wrap="off"
          spellcheck={false}
          autocapitalize="off"
          value={text}
          onInput={(event) => onChange(event.currentTarget.value)}
        />
      </div>
      {problems.length > 0 && (
        <div class="notice bad problems" role="alert">
          {problems.map((problem, place) => (
            <p key={place}>
              <button onClick={() => goTo(problem)}>Line {problem.line}</button> {problem.text}
            </p>
          ))}
        </div>
      )}
    </>
  );
}
