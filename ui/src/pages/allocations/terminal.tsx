import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

import type { Allocation } from "../../api/types/allocations";
import { Empty, Notice } from "../../components/states";
import { messageOf } from "../../lib/format";
import type { Command } from "./shell-session";
import { TaskChoice, useChosenTask } from "./task-choice";

/** Splits at spaces, except within quotes. */
function wordsOf(line: string): string[] {
  return [...line.matchAll(/"([^"]*)"|'([^']*)'|\S+/g)].map(([whole, double, single]) => double ?? single ?? whole);
}

function Session({ command }: { command: Command }): VNode {
  const screen = useRef<HTMLDivElement>(null);
  const [ending, setEnding] = useState("");
  useEffect(() => {
    let isWanted = true;
    let close: (() => void) | undefined;
    setEnding("");
    import("./shell-session")
      .then(({ openSession }) => {
        if (isWanted && screen.current) close = openSession(screen.current, command, setEnding);
      })
      .catch((error: unknown) => setEnding(messageOf(error)));
    return () => {
      isWanted = false;
      close?.();
    };
  }, [command]);
  return (
    <>
      {ending && <Notice tone="warn">{ending}</Notice>}
      <div class="console terminal-frame">
        <div ref={screen} />
      </div>
    </>
  );
}

/** Nothing runs until the button is pressed, so no link can start a command. */
export function TerminalTab({ alloc }: { alloc: Allocation }): VNode {
  const task = useChosenTask(alloc);
  const [line, setLine] = useState("/bin/sh");
  const [command, setCommand] = useState<Command>();
  const isRunning = alloc.TaskStates?.[task]?.State === "running";
  const connect = (event: Event) => {
    event.preventDefault();
    setCommand({ allocId: alloc.ID, task, words: wordsOf(line) });
  };
  return (
    <>
      <form class="toolbar" onSubmit={connect}>
        <TaskChoice alloc={alloc} />
        <input
          class="mono"
          aria-label="Command"
          required
          value={line}
          onInput={(event) => setLine(event.currentTarget.value)}
        />
        <button class="primary" disabled={!isRunning}>
          Connect
        </button>
      </form>
      {command ? (
        <Session command={command} />
      ) : (
        <Empty>{isRunning ? "Connect to run this command inside the task." : "The task is not running."}</Empty>
      )}
    </>
  );
}
