// Writes the scripts and styles that the gateway embeds: all of them, or those named, as in `npm run build -- sdk console`.
import { writeFile } from "node:fs/promises";
import { bundle, servedFile, servedScripts } from "./bundle.js";
import { buildPage, pages } from "./pages.js";

async function buildSdk(): Promise<void> {
  for (const [name, [entry, format]] of Object.entries(servedScripts)) {
    await writeFile(servedFile(name), await bundle(entry, format));
  }
}

const named = process.argv.slice(2);
const all = ["sdk", ...Object.keys(pages)];

for (const name of named.length ? named : all) {
  const page = pages[name];
  if (page) await buildPage(page);
  else if (name === "sdk") await buildSdk();
  else throw new Error(`There is no "${name}" to build, only ${all.join(", ")}.`);
}
