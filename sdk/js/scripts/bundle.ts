import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build, type Plugin, transform } from "esbuild";

export const servedBundle = new URL("../../../internal/sdkbundle/belfry.js", import.meta.url);

/** Minifies the style sheets, which are template literals so that the package needs no CSS loader. */
const minifyStyles: Plugin = {
  name: "minify-styles",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css\.ts$/ }, async ({ path }) => {
      const [before, css = "", after] = (await readFile(path, "utf8")).split("`");
      const { code } = await transform(css, { loader: "css", minify: true });
      return { contents: before + JSON.stringify(code.trim()) + after, loader: "ts" };
    });
  },
};

/** Bundles a file of src/ with all that it imports. */
export async function bundle(entry: string, format: "esm" | "iife"): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL(`../src/${entry}`, import.meta.url))],
    banner: { js: "// Generated from sdk/js by `npm run build`. Do not edit." },
    bundle: true,
    minify: true,
    format,
    target: "es2022",
    plugins: [minifyStyles],
    write: false,
  });
  return outputFiles.map((file) => file.text).join("");
}
