#!/usr/bin/env node
import { native } from "../js/native.js";

try {
  const { addon, executable } = native();
  process.exitCode = addon.launch(executable, process.argv.slice(2), true);
} catch (error) {
  console.error(`sessions-wait: ${/** @type {Error} */ (error).message}`);
  process.exitCode = 5;
}
