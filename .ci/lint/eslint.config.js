import js from "@eslint/js";
import globals from "globals";

const page = "**/console/page/*.js";
const prelude = "**/engine/interpreter/*.js";

export default [
  js.configs.recommended,
  { files: [page], languageOptions: { globals: globals.browser } },
  { files: [prelude], languageOptions: { sourceType: "script", globals: { console: "writable" } } },
  { ignores: [page, prelude], languageOptions: { globals: globals.node } },
];
