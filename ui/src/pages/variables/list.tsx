import type { VNode } from "preact";

import { v1, withQuery } from "../../api/client";
import { anyContains } from "../../api/filter";
import type { Variable } from "../../api/types/cluster";
import { Badge } from "../../components/badge";
import { TextFilter } from "../../components/filters";
import { PageHeader } from "../../components/page";
import { PagedTable } from "../../components/paged-table";
import type { Column } from "../../components/table";
import { Ago } from "../../components/time";
import { links } from "../../lib/links";
import { useParameter } from "../../lib/location";
import { useNamespace } from "../../lib/namespace";

const columns: Column<Variable>[] = [
  {
    title: "Path",
    cell: ({ Path, Namespace, Lock }) => (
      <>
        <a href={links.variable(Path, Namespace)}>{Path}</a> {Lock && <Badge word="locked" />}
      </>
    ),
  },
  { title: "Namespace", cell: (variable) => variable.Namespace },
  { title: "Changed", cell: (variable) => <Ago time={variable.ModifyTime} />, minor: true },
];

export function VariablesPage(): VNode {
  const namespace = useNamespace();
  const [text] = useParameter("q");
  return (
    <>
      <PageHeader title="Variables">
        <TextFilter label="Filter variables" />
        <a class="button primary" href={links.newVariable}>
          New variable
        </a>
      </PageHeader>
      <PagedTable
        target={withQuery(v1`vars`, { namespace, filter: anyContains(["Path"], text) })}
        columns={columns}
        keyOf={({ Path, Namespace }) => links.variable(Path, Namespace)}
        empty={text ? "No variable matches." : "No variables that you may list."}
      />
    </>
  );
}
