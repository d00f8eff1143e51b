import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build, type Plugin, transform } from "esbuild";
import { minify } from "terser";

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

/** Members that only the SDK's own classes use. None may be public, on the wire, between tabs, or the name of a text. */
const internal = `actOnLeaving announce api backend cancelTimer changedInBurst choices countByCategory doneAt doubt
  epoch expect follow formatDue formatTime handOver held identify inSettings kept knowsUnreadAbove mirror offer offering
  onToken outdated picture predictedCounts receive recheck refusal refused render renew report revision setConnection stale
  toggleMenu tokens unanswered`;

/** Bundles a file of src/ with all that it imports. */
export async function bundle(entry: string, format: "esm" | "iife"): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [fileURLToPath(new URL(`../src/${entry}`, import.meta.url))],
    bundle: true,
    minify: true,
    format,
    target: "es2022",
    plugins: [minifyStyles],
    write: false,
  });
  // Terser takes another 2% off what esbuild has minified.
  const { code } = await minify(outputFiles.map((file) => file.text).join(""), {
    ecma: 2020,
    module: format === "esm",
    compress: { passes: 2 },
    // The package keeps these names, so the client's own size is measured with them.
    mangle: { properties: format === "iife" && { regex: new RegExp(`^(${internal.split(/\s+/).join("|")})$`) } },
    // A page in another encoding may load the script.
    format: { ascii_only: true, preamble: "// Generated from sdk/js by `npm run build`. Do not edit." },
  });
  return `${code}\n`;
}
