import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import { Action } from "../../components/action";
import { Section } from "../../components/page";
import { Notice } from "../../components/states";
import { messageOf } from "../../lib/format";
import { links } from "../../lib/links";
import { navigate } from "../../lib/location";
import { CodeArea } from "./code-area";
import { PlanView } from "./plan";
import { type Problem, problemsIn } from "./problems";
import { type Draft, planDraft, type Planned, runPlanned } from "./submit";

// Edits outlast a visit to another page. They may hold secrets, so they are kept in memory only.
const unsaved = new Map<string, Draft>();
addEventListener("beforeunload", (event) => {
  if (unsaved.size > 0) event.preventDefault();
});

function RunnablePlan({ planned, onRun }: { planned: Planned; onRun: () => void }): VNode {
  const { ID: id, Namespace: namespace } = planned.job;
  const anchor = useRef<HTMLDivElement>(null);
  useEffect(() => anchor.current?.scrollIntoView({ block: "nearest" }), [planned]);
  const run = async () => {
    await runPlanned(planned);
    onRun();
    navigate(links.job(id, namespace));
  };
  const action = (
    <Action label="Run" kind="primary" question={`Run ${id}?`} run={run} done="The job is submitted.">
      It is submitted to namespace {namespace}, unless someone has changed it since this plan.
    </Action>
  );
  return (
    <div ref={anchor}>
      <Section title="Plan" aside={action}>
        <PlanView plan={planned.plan} />
      </Section>
    </div>
  );
}

interface Props {
  /** Tells this editor's unsaved edits from those of others. */
  name: string;
  original: Draft;
  namespace: string;
}

export function Editor({ name, original, namespace }: Props): VNode {
  const [draft, setDraft] = useState(unsaved.get(name) ?? original);
  const [planned, setPlanned] = useState<Planned>();
  const [problems, setProblems] = useState<Problem[]>([]);
  const [isBusy, setBusy] = useState(false);

  const edit = (next: Draft) => {
    if (next === original) unsaved.delete(name);
    else unsaved.set(name, next);
    setDraft(next);
    setProblems([]);
  };
  const plan = async () => {
    setBusy(true);
    setProblems([]);
    try {
      setPlanned(await planDraft(draft, namespace));
    } catch (error) {
      setProblems(problemsIn(messageOf(error)));
    }
    setBusy(false);
  };
  const placedIn = (file: Problem["file"]) => problems.filter((problem) => problem.file === file && problem.line > 0);
  const unplaced = problems.filter((problem) => problem.line === 0).map((problem) => problem.text);

  return (
    <>
      <CodeArea
        label="Job file"
        text={draft.source}
        leastRows={12}
        problems={placedIn("job")}
        onChange={(source) => edit({ ...draft, source })}
      />
      <details open={original.variables !== "" || placedIn("variables").length > 0}>
        <summary>Values for its variables</summary>
        <CodeArea
          label="Variables"
          text={draft.variables}
          leastRows={3}
          problems={placedIn("variables")}
          onChange={(variables) => edit({ ...draft, variables })}
        />
      </details>
      {unplaced.length > 0 && <Notice tone="bad">{unplaced.join("\n")}</Notice>}
      <div class="toolbar">
        <button class="primary" disabled={isBusy} onClick={() => void plan()}>
          Plan
        </button>
        {draft !== original && <button onClick={() => edit(original)}>Discard edits</button>}
        <small>A plan changes nothing. It shows what running the job would do.</small>
      </div>
      {planned?.draft === draft && <RunnablePlan planned={planned} onRun={() => unsaved.delete(name)} />}
    </>
  );
}
