import type { VNode } from "preact";
import { useCallback } from "preact/hooks";

import { read, v1, withQuery } from "../../api/client";
import { useOnce } from "../../api/once";
import type { Job, Submission } from "../../api/types/jobs";
import { PageHeader } from "../../components/page";
import { Loaded } from "../../components/states";
import { links } from "../../lib/links";
import { useHomeNamespace } from "../../lib/namespace";
import { submissionOf } from "../jobs/actions";
import { Editor } from "./editor";
import type { Draft } from "./submit";

const example: Draft = {
  source: `job "example" {
  group "app" {
    task "hello" {
      driver = "exec"

      config {
        command = "/bin/sh"
        args    = ["-c", "while true; do date; sleep 1; done"]
      }
    }
  }
}
`,
  variables: "",
};

export function NewJobPage(): VNode {
  return (
    <>
      <PageHeader title="Run a job" trail={[["Jobs", links.jobs]]} />
      <Editor name={links.newJob} original={example} namespace={useHomeNamespace()} />
    </>
  );
}

/** The values of -var flags and -var-file files, as one file. A flag holds a list or a map as an expression. */
function variablesOf({ Variables, VariableFlags }: Submission): string {
  const literal = (value: string) =>
    /^[[{]/.test(value) ? value : JSON.stringify(value).replace(/[$%](?=\{)/g, "$&$&");
  const flags = Object.entries(VariableFlags ?? {}).map(([name, value]) => `${name} = ${literal(value)}`);
  return [Variables.trimEnd(), ...flags].filter(Boolean).join("\n");
}

async function draftOf(id: string, namespace: string): Promise<Draft> {
  const job = await read<Job>(withQuery(v1`job/${id}`, { namespace }));
  const submission = await submissionOf(job);
  if (submission?.Source) return { source: submission.Source, variables: variablesOf(submission) };
  return {
    source: JSON.stringify({ Job: { ...job, Stop: false } }, (_, value: unknown) => value ?? undefined, 2),
    variables: "",
  };
}

export function EditJob({ id, namespace }: { id: string; namespace: string }): VNode {
  const live = useOnce(useCallback(() => draftOf(id, namespace), [id, namespace]));
  return (
    <Loaded live={live}>
      {(draft) => <Editor name={links.job(id, namespace)} original={draft} namespace={namespace} />}
    </Loaded>
  );
}
