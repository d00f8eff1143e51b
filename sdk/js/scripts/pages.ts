import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const here = (path: string) => fileURLToPath(new URL(path, import.meta.url));

/** The pages that the gateway embeds. An entry's script, and the styles that it imports, go to `out`.js and `out`.css. */
export const pages: Record<string, { entry: string; out: string }> = {
  console: { entry: "../console/main.tsx", out: "../../../internal/console/static/console" },
  playground: { entry: "../playground/main.tsx", out: "../../../internal/devpage/static/playground" },
};

export async function buildPage({ entry, out }: { entry: string; out: string }): Promise<void> {
  const banner = "/* Generated from sdk/js/console by `npm run build`. Do not edit. */";
  await build({
    entryPoints: [here(entry)],
    outfile: `${here(out)}.js`,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    banner: { js: banner, css: banner },
  });
}
