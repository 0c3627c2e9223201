// Bundles src/ with the npm packages of the current directory.
//   --embed FILE   writes the files as a C++ array, for the agent
//   --out DIR      writes them as they are, for BERTH_UI_DIR in the browser tests
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import path from "node:path";
import { fileURLToPath, URL } from "node:url";
import { Buffer } from "node:buffer";
import { parseArgs } from "node:util";

const source = fileURLToPath(new URL("src", import.meta.url));
const require = createRequire(path.resolve("package.json"));

const mediaTypes = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
};

/** @returns {Map<string, Uint8Array>} each file's content, by its path under /ui/ */
function bundle() {
  const packages = Object.keys(require("./package.json").dependencies);
  const { outputFiles } = require("esbuild").buildSync({
    entryPoints: ["main.tsx", "style.css", "icon.svg"].map((name) => path.join(source, name)),
    // An alias is looked up from the current directory, so the packages need not lie beside the sources.
    alias: Object.fromEntries(packages.map((name) => [name, name])),
    tsconfigRaw: { compilerOptions: { jsx: "react-jsx", jsxImportSource: "preact" } },
    loader: { ".svg": "copy" },
    entryNames: "[name]-[hash]",
    outdir: "assets",
    bundle: true,
    splitting: true,
    format: "esm",
    target: "es2022",
    minify: true,
    write: false,
  });
  const files = new Map(outputFiles.map((file) => [`assets/${path.basename(file.path)}`, file.contents]));
  const addressOf = (_, stem, extension) =>
    `/ui/${[...files.keys()].find((name) => name.startsWith(`assets/${stem}-`) && name.endsWith(extension))}`;
  const page = readFileSync(path.join(source, "index.html"), "utf8").replace(/\{(\w+)(\.\w+)\}/g, addressOf);
  return files.set("index.html", Buffer.from(page));
}

/** @param {Uint8Array} bytes */
function stringLiteral(bytes) {
  const escape = (character) => `\\${character.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const text = Buffer.from(bytes).toString("latin1");
  return `"${text.replace(/[^ -~]|["\\?]/g, escape)}"`;
}

/** @param {Map<string, Uint8Array>} files */
function asCpp(files) {
  const rows = [...files].map(
    ([name, bytes]) => `{"${name}", "${mediaTypes[path.extname(name)]}", {${stringLiteral(bytes)}, ${bytes.length}}},`,
  );
  return `constexpr std::array<api::UiFile, ${files.size}> ui_files = {{\n${rows.join("\n")}\n}};\n`;
}

const { values } = parseArgs({ options: { embed: { type: "string" }, out: { type: "string" } } });
const files = bundle();
if (values.embed) writeFileSync(values.embed, asCpp(files));
if (values.out) {
  mkdirSync(path.join(values.out, "assets"), { recursive: true });
  for (const [name, bytes] of files) writeFileSync(path.join(values.out, name), bytes);
}
