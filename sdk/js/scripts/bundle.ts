import { readFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { build, type Plugin, transform } from "esbuild";
import { minify } from "terser";

/** The scripts that the gateway serves under /sdk/, each with its entry in src/. */
export const servedScripts = {
  "belfry.js": ["script.ts", "iife"],
  "belfry-push.js": ["push/script.ts", "esm"],
  "belfry-worker.js": ["worker/index.ts", "iife"],
} as const;

export const servedFile = (name: string) => new URL(`../../../internal/sdkbundle/${name}`, import.meta.url);

const source = (path: string) => fileURLToPath(new URL(`../src/${path}`, import.meta.url));

const loadOnDemand: Plugin = {
  name: "load-on-demand",
  setup(bundler) {
    bundler.onResolve({ filter: /\/on-demand\.js$/ }, () => ({ path: source("on-demand.script.ts") }));
  },
};

/** The sheet's private variables that no script sets. */
const sheetVariables = "accent danger surface text muted line radius tint hover shadow start tools entry pad off bar";

function shortenVariables(css: string): string {
  const names = sheetVariables.split(" ");
  return css.replace(/--_(\w+)/g, (all, name) =>
    names.includes(name) ? `--_${names.indexOf(name).toString(36)}` : all,
  );
}

/** Minifies the style sheets, which are template literals so that the package needs no CSS loader. */
const minifyStyles: Plugin = {
  name: "minify-styles",
  setup(bundler) {
    bundler.onLoad({ filter: /\.css\.ts$/ }, async ({ path }) => {
      const [before, css = "", after] = (await readFile(path, "utf8")).split("`");
      const { code } = await transform(css, { loader: "css", minify: true });
      return { contents: before + JSON.stringify(shortenVariables(code.trim())) + after, loader: "ts" };
    });
  },
};

/**
 * Members that only the SDK's own classes use. None may be public, on the wire, between tabs, the name of a text,
 * used by belfry-push.js, or used on one of the browser's own objects.
 */
const internal = `actOnLeaving announce api backend cancelTimer changed changedInBurst choices configure
  countByCategory doneAt doubt due element epoch expanded expect follow formatDue formatTime handOver held identify
  identity inSettings keep kept knowsUnreadAbove merge mirror offer offering onToken outdated owner picture position
  predictedCounts receive recheck refresh refusal refused release render renew report restart resume revision rows
  setConnection show stale toggleMenu tokens unanswered update used`;

/** Bundles a file of src/ with all that it imports. */
export async function bundle(entry: string, format: "esm" | "iife"): Promise<string> {
  const isScript = entry === "script.ts";
  const { outputFiles } = await build({
    entryPoints: [source(entry)],
    bundle: true,
    minify: true,
    format,
    target: "es2022",
    plugins: isScript ? [minifyStyles, loadOnDemand] : [minifyStyles],
    write: false,
  });
  // Terser takes another 2% off what esbuild has minified.
  const { code } = await minify(outputFiles.map((file) => file.text).join(""), {
    ecma: 2020,
    module: format === "esm",
    compress: isScript ? { passes: 3, unsafe_arrows: true, unsafe_methods: true } : { passes: 2 },
    // The package keeps these names, so the client's own size is measured with them.
    mangle: { properties: isScript && { builtins: true, regex: new RegExp(`^(${internal.split(/\s+/).join("|")})$`) } },
    // A page in another encoding may load the script.
    format: { ascii_only: true, preamble: "// Generated from sdk/js by `npm run build`. Do not edit." },
  });
  return `${code}\n`;
}
