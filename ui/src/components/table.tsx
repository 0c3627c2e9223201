import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";

import { Empty } from "./states";

export interface Column<T> {
  title: string;
  cell: (row: T) => ComponentChildren;
  /** Left out on a narrow screen. */
  minor?: boolean;
  /** It holds sentences, which get a line of their own there. */
  prose?: boolean;
}

export interface TableProps<T> {
  rows: readonly T[];
  columns: Column<T>[];
  keyOf: (row: T) => string | number;
  empty: ComponentChildren;
}

const rowsAtOnce = 100;

export function Table<T>({ rows, columns, keyOf, empty }: TableProps<T>): VNode {
  const [limit, setLimit] = useState(rowsAtOnce);
  if (rows.length === 0) return <Empty>{empty}</Empty>;
  const shown = rows.slice(0, limit);
  // A column with nothing in it is left out.
  const filled = columns.filter((column) => shown.map(column.cell).some((cell) => cell || cell === 0));
  const classOf = (column: Column<T>) => (column.minor ? "minor" : column.prose ? "prose" : undefined);
  return (
    <div class="card table">
      <table>
        <thead>
          <tr>
            {filled.map((column) => (
              <th key={column.title} class={classOf(column)}>
                {column.title}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {shown.map((row) => (
            <tr key={keyOf(row)}>
              {filled.map((column) => (
                <td key={column.title} class={classOf(column)}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
      {rows.length > limit && (
        <button class="more" onClick={() => setLimit(limit + rowsAtOnce)}>
          Show more ({(rows.length - limit).toLocaleString()} left)
        </button>
      )}
    </div>
  );
}

export function Pairs({ pairs, empty }: { pairs: Record<string, string> | null; empty: string }): VNode {
  return (
    <Table
      rows={Object.entries(pairs ?? {})}
      keyOf={([name]) => name}
      empty={empty}
      columns={[
        { title: "Name", cell: ([name]) => <code>{name}</code> },
        { title: "Value", prose: true, cell: ([, value]) => <span class="verbatim">{value}</span> },
      ]}
    />
  );
}
