import { useEffect, useState } from "preact/hooks";

import { useCell } from "../lib/cell";
import { messageOf } from "../lib/format";
import { pause } from "../lib/pause";
import { presence } from "../lib/presence";
import { ApiError, request, withQuery, writes } from "./client";

/** With neither `data` nor `error`, it is loading. With both, the data is the last that was known. */
export interface Live<T> {
  data?: T;
  error?: ApiError;
  nextToken?: string;
}

const pollMs = 2000;
const leastPauseMs = 250;
const longestPauseMs = 15000;

// Of the browser's six connections, the rest are for polls, writes and a log.
const mostBlockingQueries = 3;
let blockingQueries = 0;

async function fetchNext(target: string, index: string | null, wait: string, signal: AbortSignal) {
  const blocks = index !== null && presence.get() === "focused" && blockingQueries < mostBlockingQueries;
  if (blocks) blockingQueries++;
  try {
    const response = await request(blocks ? withQuery(target, { index, wait }) : target, { signal });
    return { headers: response.headers, text: await response.text(), blocks };
  } finally {
    if (blocks) blockingQueries--;
  }
}

/** Reports each new answer until the signal is aborted. The dearer an answer, the less often it is asked for. */
async function follow<T>(target: string, wait: string, signal: AbortSignal, report: (news: Live<T>) => void) {
  let index: string | null = null;
  let shown = "";
  let costMs = 0;
  for (let isFirst = true; !signal.aborted; isFirst = false) {
    const began = performance.now();
    let pauseMs = pollMs;
    try {
      const { headers, text, blocks } = await fetchNext(target, index, wait, signal);
      const nextToken = headers.get("X-Nomad-NextToken") ?? "";
      if (nextToken + text !== shown) report({ data: JSON.parse(text) as T, nextToken });
      shown = nextToken + text;
      index = headers.get("X-Nomad-Index");
      if (!blocks) costMs = performance.now() - began;
      if (index !== null && (blocks || isFirst)) pauseMs = leastPauseMs;
    } catch (error) {
      index = null;
      shown = "";
      if (error !== signal.reason)
        report({ error: error instanceof ApiError ? error : new ApiError(0, messageOf(error)) });
    }
    await pause(Math.min(Math.max(pauseMs, 4 * costMs), longestPauseMs), signal);
  }
}

function merged<T>(old: Live<T>, news: Live<T>): Live<T> {
  const mayPass = news.error && (news.error.status === 0 || news.error.status >= 500);
  return mayPass ? { ...old, ...news } : news;
}

/** The answer to a GET, kept up to date. A short `wait` suits one that changes with time alone. */
export function useLive<T>(target: string, wait = "30s"): Live<T> {
  const [latest, setLatest] = useState<{ target: string; live: Live<T> }>({ target, live: {} });
  const attention = useCell(presence);
  const writeCount = useCell(writes);
  useEffect(() => {
    if (attention === "hidden") return undefined;
    const control = new AbortController();
    void follow<T>(target, wait, control.signal, (news) => {
      if (control.signal.aborted) return;
      setLatest((old) => ({ target, live: merged(old.target === target ? old.live : {}, news) }));
    });
    return () => control.abort();
  }, [target, wait, attention, writeCount]);
  return latest.target === target ? latest.live : {};
}
