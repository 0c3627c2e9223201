import type { VNode } from "preact";
import { useCallback } from "preact/hooks";

import { request, v1, withQuery } from "../../api/client";
import { useLive } from "../../api/live";
import { useOnce } from "../../api/once";
import type { FileInfo } from "../../api/types/allocations";
import { Empty, Loaded } from "../../components/states";
import { Table } from "../../components/table";
import { Ago } from "../../components/time";
import { announce } from "../../components/toast";
import { bytes, messageOf } from "../../lib/format";
import { links } from "../../lib/links";
import { useParameter } from "../../lib/location";

interface Place {
  allocId: string;
  path: string;
}

const shownBytes = 256 * 1024;

function linkTo({ allocId, path }: Place): string {
  return withQuery(`${links.allocation(allocId)}/fs`, { path });
}

function Directory({ allocId, path }: Place): VNode {
  const live = useLive<FileInfo[] | null>(withQuery(v1`client/fs/ls/${allocId}`, { path }));
  const name = (file: FileInfo) => (
    <a href={linkTo({ allocId, path: `${path}/${file.Name}` })}>{file.IsDir ? `${file.Name}/` : file.Name}</a>
  );
  return (
    <Loaded live={live}>
      {(files) => (
        <Table
          rows={(files ?? []).toSorted((one, other) => Number(other.IsDir) - Number(one.IsDir))}
          keyOf={(file) => file.Name}
          empty="This directory is empty."
          columns={[
            { title: "Name", cell: name },
            { title: "Size", cell: (file) => !file.IsDir && bytes(file.Size) },
            { title: "Mode", cell: (file) => <code>{file.FileMode}</code>, minor: true },
            { title: "Changed", cell: (file) => <Ago time={file.ModTime} />, minor: true },
          ]}
        />
      )}
    </Loaded>
  );
}

// A plain link could not carry the token. The type keeps the browser from ever showing the file as a page.
async function download({ allocId, path }: Place, name: string): Promise<void> {
  const content = await (await request(withQuery(v1`client/fs/cat/${allocId}`, { path }))).blob();
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  URL.revokeObjectURL(link.href);
}

function File({ allocId, path, file }: Place & { file: FileInfo }): VNode {
  const target = withQuery(v1`client/fs/readat/${allocId}`, { path, offset: 0, limit: shownBytes });
  const live = useOnce(useCallback(async () => (await request(target)).text(), [target]));
  const save = () => {
    download({ allocId, path }, file.Name).catch((error: unknown) => announce(messageOf(error), "bad"));
  };
  return (
    <>
      <Loaded live={live}>
        {(text) => (text.includes("\0") ? <Empty>This file is not text.</Empty> : <pre class="console">{text}</pre>)}
      </Loaded>
      <div class="toolbar">
        <button onClick={save}>Download</button>
        <small>
          {bytes(file.Size)}
          {file.Size > shownBytes && `, of which the first ${bytes(shownBytes)} are shown`}
        </small>
      </div>
    </>
  );
}

export function Files({ allocId }: { allocId: string }): VNode {
  const [path] = useParameter("path");
  const live = useLive<FileInfo>(withQuery(v1`client/fs/stat/${allocId}`, { path }));
  const names = path.split("/").filter(Boolean);
  return (
    <>
      <nav class="trail path" aria-label="Path">
        <a href={linkTo({ allocId, path: "" })}>allocation</a>
        {names.map((name, depth) => (
          <a key={depth} href={linkTo({ allocId, path: "/" + names.slice(0, depth + 1).join("/") })}>
            {name}
          </a>
        ))}
      </nav>
      <Loaded live={live}>
        {(file) =>
          file.IsDir ? <Directory allocId={allocId} path={path} /> : <File allocId={allocId} path={path} file={file} />
        }
      </Loaded>
    </>
  );
}
