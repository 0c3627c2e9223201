import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

import { v1, withQuery } from "../../api/client";
import type { Allocation } from "../../api/types/allocations";
import { Choice } from "../../components/filters";
import { Notice } from "../../components/states";
import { useParameter } from "../../lib/location";
import { keptCharacters, type Log, useLog } from "./log-stream";
import { TaskChoice, useChosenTask } from "./task-choice";

const captions: Record<Log["state"], string> = {
  connecting: "Connecting…",
  following: "Following the log.",
  ended: "The task has ended.",
  broken: "Trying again…",
};

function LogView({ target }: { target: string }): VNode {
  const log = useLog(target);
  const view = useRef<HTMLPreElement>(null);
  // What the reader has scrolled up to stays put, although the log drops its oldest text.
  const [held, setHeld] = useState<string>();
  useLayoutEffect(() => {
    if (held === undefined) view.current?.scrollTo(0, view.current.scrollHeight);
  }, [log.text, held]);
  const onScroll = ({ currentTarget: box }: { currentTarget: HTMLElement }) => {
    const isAtEnd = box.scrollHeight - box.scrollTop - box.clientHeight < 8;
    setHeld(isAtEnd ? undefined : (held ?? log.text));
  };
  return (
    <>
      {log.refusal && <Notice tone="warn">The log cannot be read: {log.refusal}</Notice>}
      <pre ref={view} class="console" role="log" tabIndex={0} onScroll={onScroll}>
        {(held ?? log.text) || (
          <span class="muted">{log.state === "connecting" ? "" : "Nothing has been written."}</span>
        )}
      </pre>
      <div class="toolbar">
        {held !== undefined && <button onClick={() => setHeld(undefined)}>Jump to the end</button>}
        <small>{held === undefined ? captions[log.state] : "Paused while you read."}</small>
      </div>
    </>
  );
}

export function Logs({ alloc }: { alloc: Allocation }): VNode {
  const task = useChosenTask(alloc);
  // Decided once, so that a crash does not change what is being read.
  const [streams] = useState(() => {
    const state = alloc.TaskStates?.[task];
    return state?.Failed || (state?.State === "pending" && state.Restarts > 0)
      ? ["stderr", "stdout"]
      : ["stdout", "stderr"];
  });
  const type = useParameter("type")[0] || streams[0];
  const query = { task, type, follow: true, plain: true, origin: "end", offset: keptCharacters };
  const target = withQuery(v1`client/fs/logs/${alloc.ID}`, query);
  return (
    <>
      <div class="toolbar">
        <TaskChoice alloc={alloc} />
        <Choice parameter="type" label="Stream" options={streams} />
      </div>
      <LogView key={target} target={target} />
    </>
  );
}
