import js from "@eslint/js";

const markup = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "createContextualFragment", "srcdoc"];

export default [
  js.configs.recommended,
  {
    rules: {
      // tsc knows the browser's globals, and reports any other name.
      "no-undef": "off",
      "no-restricted-properties": ["error", ...markup.map((property) => ({ property, message: "Build elements with dom.js, so that text stays text." }))],
      "no-restricted-syntax": ["error", {
        selector: ":not(ExpressionStatement, ForStatement) > :matches(AssignmentExpression, UpdateExpression)",
        message: "Give the assignment a statement of its own.",
      }],
      "no-console": "error",
      "no-eval": "error",
      "no-new-func": "error",
      "no-var": "error",
      "prefer-const": "error",
      eqeqeq: "error",
    },
  },
];
