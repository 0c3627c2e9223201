import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

import { messageOf } from "../lib/format";
import { Dialog } from "./dialog";
import { Notice } from "./states";
import { announce } from "./toast";

interface Props {
  label: string;
  /** Asked before anything is done. The children say what will happen, and may hold inputs. */
  question: string;
  children: ComponentChildren;
  kind?: "primary" | "danger";
  run: (inputs: FormData) => Promise<void>;
  done: string;
}

function Confirmation({ label, question, children, kind, run, done, close }: Props & { close: () => void }): VNode {
  const [isBusy, setBusy] = useState(false);
  const [refusal, setRefusal] = useState("");
  const submit = async (form: HTMLFormElement) => {
    setBusy(true);
    try {
      await run(new FormData(form));
      announce(done);
      close();
    } catch (error) {
      setRefusal(messageOf(error));
      setBusy(false);
    }
  };
  return (
    <Dialog label={question} onClose={close}>
      <form
        class="confirmation"
        onSubmit={(event) => {
          event.preventDefault();
          void submit(event.currentTarget);
        }}
      >
        <h2>{question}</h2>
        <div>{children}</div>
        {refusal && <Notice tone="bad">{refusal}</Notice>}
        <div class="actions">
          <button type="button" onClick={close}>
            Cancel
          </button>
          <button class={kind === "danger" ? "primary danger" : "primary"} disabled={isBusy}>
            {label}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

/** A button that changes the cluster, after asking. */
export function Action(props: Props): VNode {
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <button class={props.kind} onClick={() => setAsking(true)}>
        {props.label}
      </button>
      {isAsking && <Confirmation {...props} close={() => setAsking(false)} />}
    </>
  );
}
