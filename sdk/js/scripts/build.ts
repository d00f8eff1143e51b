import { writeFile } from "node:fs/promises";
import { bundle, servedBundle } from "./bundle.js";

await writeFile(servedBundle, await bundle("script.ts", "iife"));
