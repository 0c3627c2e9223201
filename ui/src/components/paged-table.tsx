import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { withQuery } from "../api/client";
import { useLive } from "../api/live";
import { Loaded } from "./states";
import { Table, type TableProps } from "./table";

type Props<T> = Omit<TableProps<T>, "rows"> & { target: string };

const pageSize = 50;

function Pages<T>({ target, ...table }: Props<T>): VNode {
  const [tokens, setTokens] = useState<string[]>([]);
  const live = useLive<T[] | null>(withQuery(target, { per_page: pageSize, next_token: tokens.at(-1) }));
  const { nextToken } = live;
  return (
    <>
      <Loaded live={live}>{(rows) => <Table rows={rows ?? []} {...table} />}</Loaded>
      {(nextToken || tokens.length > 0) && (
        <nav class="pager" aria-label="Pages">
          <button disabled={tokens.length === 0} onClick={() => setTokens(tokens.slice(0, -1))}>
            Previous
          </button>
          <span>Page {tokens.length + 1}</span>
          <button disabled={!nextToken} onClick={() => setTokens([...tokens, nextToken ?? ""])}>
            Next
          </button>
        </nav>
      )}
    </>
  );
}

/** A list that the server filters and cuts into pages, so that its length costs the browser nothing. */
export function PagedTable<T>(props: Props<T>): VNode {
  return <Pages key={props.target} {...props} />;
}
