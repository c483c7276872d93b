import js from "@eslint/js";
import html from "eslint-plugin-html";
import globals from "globals";

const page = "**/console/page/*.js";
const inlineScripts = "**/*.html";
const prelude = "**/engine/interpreter/*.js";

export default [
  js.configs.recommended,
  { files: [page], languageOptions: { globals: globals.browser } },
  { files: [inlineScripts], plugins: { html }, languageOptions: { globals: globals.browser } },
  { files: [prelude], languageOptions: { sourceType: "script", globals: { console: "writable" } } },
  { ignores: [page, inlineScripts, prelude], languageOptions: { globals: globals.node } },
];
