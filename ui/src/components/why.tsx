import type { VNode } from "preact";

import { v1, withQuery } from "../api/client";
import { useLive } from "../api/live";
import type { Explanation, Subject } from "../api/types/why";
import { shortId } from "../lib/format";
import { links } from "../lib/links";
import { Badge } from "./badge";

/** An explanation counts down to the next try, which no index marks. */
export const explanationWait = "3s";

function pageOf({ Kind, ID, Name, Namespace }: Subject): string {
  const isHostVolume = Kind === "volume" && Name !== ID;
  return isHostVolume ? withQuery(links.storage, { namespace: Namespace, q: Name }) : links[Kind](ID, Namespace);
}

function SubjectLink({ subject }: { subject: Subject }): VNode {
  return (
    <a href={pageOf(subject)}>
      <span class="kind">{subject.Kind}</span> {subject.Name || shortId(subject.ID)}
    </a>
  );
}

export function ExplanationCard({ explanation }: { explanation: Explanation }): VNode {
  const { Subject, Verdict, Chain, Next, Advice } = explanation;
  // What the token may not read has no ID.
  const isElsewhere = (other: Subject) => other.ID !== "" && (other.ID !== Subject.ID || other.Kind !== Subject.Kind);
  return (
    <article class={`why card ${Verdict}`}>
      <header>
        <Badge word={Verdict} />
        <SubjectLink subject={Subject} />
        {Subject.Namespace && Subject.Namespace !== "default" && <span class="tag">{Subject.Namespace}</span>}
      </header>
      <ol>
        {Chain?.map((link, place) => (
          <li key={place}>
            {link.Text} {isElsewhere(link.Subject) && <SubjectLink subject={link.Subject} />}
            {link.Detail?.length ? <pre>{link.Detail.join("\n")}</pre> : null}
          </li>
        ))}
      </ol>
      <dl>
        {Next && <dt>Next</dt>}
        {Next && <dd>{Next}</dd>}
        {Advice?.length ? <dt>You can</dt> : null}
        {Advice?.map(({ Text, Command }, place) => (
          <dd key={place}>
            {Text} {Command && <code class="command">{Command}</code>}
          </dd>
        ))}
      </dl>
    </article>
  );
}

/** Nothing while all is well. */
export function Why({ kind, id, namespace }: { kind: Subject["Kind"]; id: string; namespace?: string }): VNode | null {
  const { data } = useLive<Explanation>(withQuery(v1`why/${id}`, { kind, namespace }), explanationWait);
  return data && data.Verdict !== "ok" ? <ExplanationCard explanation={data} /> : null;
}
