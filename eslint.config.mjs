// The core rules that find mistakes. Undefined names and wrong types are left to `tsc`.
const mistakes = `
  array-callback-return consistent-return eqeqeq no-async-promise-executor no-cond-assign no-const-assign
  no-constant-binary-expression no-debugger no-dupe-else-if no-dupe-keys no-duplicate-imports no-empty no-eval
  no-fallthrough no-implied-eval no-new-func no-script-url no-self-compare no-template-curly-in-string
  no-throw-literal no-unreachable no-unsafe-finally no-unsafe-optional-chaining no-unused-expressions
  no-unused-private-class-members no-unused-vars no-useless-assignment no-useless-escape no-var prefer-const
`;

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML"];

export default [
  {
    files: ["services/gateway/console/**/*.js", "tests/admin/*.mjs"],
    rules: {
      ...Object.fromEntries(mistakes.trim().split(/\s+/).map((rule) => [rule, "error"])),
      "max-len": ["error", 120],
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Use dom.js." }))],
    },
  },
];
