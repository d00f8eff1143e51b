// Writes the scripts and styles that the gateway embeds: all of them, or those named, as in `npm run build -- sdk console`.
import { writeFile } from "node:fs/promises";
import { bundle, servedBundle } from "./bundle.js";
import { buildPage, pages } from "./pages.js";

const named = process.argv.slice(2);
const all = ["sdk", ...Object.keys(pages)];

for (const name of named.length ? named : all) {
  const page = pages[name];
  if (page) await buildPage(page);
  else if (name === "sdk") await writeFile(servedBundle, await bundle("script.ts", "iife"));
  else throw new Error(`There is no "${name}" to build, only ${all.join(", ")}.`);
}
