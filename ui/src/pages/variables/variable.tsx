import type { VNode } from "preact";
import { useState } from "preact/hooks";

import { v1, withQuery, write } from "../../api/client";
import { useLive } from "../../api/live";
import type { Variable } from "../../api/types/cluster";
import { Action } from "../../components/action";
import { PageHeader } from "../../components/page";
import { Loaded } from "../../components/states";
import { Pairs } from "../../components/table";
import { links } from "../../lib/links";
import { navigate } from "../../lib/location";
import { useHomeNamespace } from "../../lib/namespace";
import { VariableForm } from "./form";

const trail: [string, string][] = [["Variables", links.variables]];

function masked(items: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.keys(items).map((key) => [key, "••••••••"]));
}

export function VariablePage({ id: path, namespace }: { id: string; namespace: string }): VNode {
  const target = withQuery(v1`var/${path}`, { namespace });
  const live = useLive<Variable>(target);
  const [mode, setMode] = useState<"masked" | "shown" | "editing">("masked");
  const remove = async () => {
    await write("DELETE", target);
    navigate(links.variables);
  };
  const mask = () => setMode("masked");
  return (
    <>
      <PageHeader title={path} trail={trail} badge={<span class="tag">{namespace}</span>}>
        {live.data && mode !== "editing" && (
          <>
            <button onClick={() => setMode(mode === "shown" ? "masked" : "shown")}>
              {mode === "shown" ? "Hide values" : "Show values"}
            </button>
            <button onClick={() => setMode("editing")}>Edit</button>
            <Action
              label="Delete"
              kind="danger"
              question={`Delete ${path}?`}
              run={remove}
              done="The variable is deleted."
            >
              Templates that read it are rendered again without it. This cannot be undone.
            </Action>
          </>
        )}
      </PageHeader>
      <Loaded live={live}>
        {(variable) => {
          if (mode === "editing")
            return <VariableForm namespace={namespace} original={variable} onSaved={mask} onCancel={mask} />;
          const items = variable.Items ?? {};
          return <Pairs pairs={mode === "shown" ? items : masked(items)} empty="It has no items." />;
        }}
      </Loaded>
    </>
  );
}

export function NewVariablePage(): VNode {
  const namespace = useHomeNamespace();
  return (
    <>
      <PageHeader title="New variable" trail={trail} />
      <VariableForm
        namespace={namespace}
        onSaved={(path) => navigate(links.variable(path, namespace))}
        onCancel={() => navigate(links.variables)}
      />
    </>
  );
}
