// Packs what is built, with no script that an install would want to run, and prints the tarball's path.
//
//   node scripts/tarball.mjs [FOLDER]   by default, the checkout
import { resolve } from "node:path";
import { platform } from "../js/native.js";
import { pack, stageComplete } from "./packages.mjs";
import { ROOT } from "./run.mjs";

console.log(pack(stageComplete(platform(), `${ROOT}/native`), resolve(process.argv[2] ?? ROOT)));
