import { useEffect, useState } from "preact/hooks";

import { request } from "../../api/client";
import { useCell } from "../../lib/cell";
import { messageOf } from "../../lib/format";
import { pause } from "../../lib/pause";
import { presence } from "../../lib/presence";

export interface Log {
  text: string;
  state: "connecting" | "following" | "ended" | "broken";
  refusal?: string;
}

export const keptCharacters = 100_000;
const redrawMs = 100;
const retryMs = 3000;

// eslint-disable-next-line no-control-regex -- Colours and cursor movements, which begin with the escape character.
const terminalCodes = /\x1b\[[0-9;?]*[A-Za-z]/g;

/** Reads as fast as the task writes, and reports at a pace that a page can draw. */
async function readLog(target: string, signal: AbortSignal, report: (news: Partial<Log>) => void): Promise<void> {
  const reader = (await request(target, { signal })).body?.pipeThrough(new TextDecoderStream()).getReader();
  let text = "";
  let redraw: number | undefined;
  const show = () => {
    clearTimeout(redraw);
    redraw = undefined;
    report({ text: text.replace(terminalCodes, "") });
  };
  report({ state: "following", refusal: "" });
  try {
    for (let piece = await reader?.read(); piece?.value !== undefined; piece = await reader?.read()) {
      text = (text + piece.value).slice(-keptCharacters);
      redraw ??= setTimeout(show, redrawMs);
    }
  } finally {
    show();
  }
}

async function followLog(target: string, signal: AbortSignal, report: (news: Partial<Log>) => void): Promise<void> {
  while (!signal.aborted) {
    try {
      await readLog(target, signal, report);
      report({ state: "ended" });
      return;
    } catch (error) {
      report({ state: "broken", refusal: messageOf(error) });
    }
    await pause(retryMs, signal);
  }
}

export function useLog(target: string): Log {
  const [log, setLog] = useState<Log>({ text: "", state: "connecting" });
  const isHidden = useCell(presence) === "hidden";
  useEffect(() => {
    if (isHidden) return undefined;
    const control = new AbortController();
    void followLog(target, control.signal, (news) => {
      if (!control.signal.aborted) setLog((old) => ({ ...old, ...news }));
    });
    return () => control.abort();
  }, [target, isHidden]);
  return log;
}
