import { useEffect, useState } from "preact/hooks";

import { messageOf } from "../lib/format";
import { ApiError } from "./client";
import type { Live } from "./live";

/** Loads when `load` changes, which must therefore keep its identity between renders. */
export function useOnce<T>(load: () => Promise<T>): Live<T> {
  const [latest, setLatest] = useState<{ load: unknown; live: Live<T> }>();
  useEffect(() => {
    let isWanted = true;
    const finish = (live: Live<T>) => {
      if (isWanted) setLatest({ load, live });
    };
    load().then(
      (data) => finish({ data }),
      (error: unknown) => finish({ error: error instanceof ApiError ? error : new ApiError(0, messageOf(error)) }),
    );
    return () => {
      isWanted = false;
    };
  }, [load]);
  return latest?.load === load ? latest.live : {};
}
