// The request for this test run, and the records that answer it.
const { appendFileSync, readFileSync } = require("node:fs");
const { join, relative, sep } = require("node:path");

const CLAIMED = "LSP_AGENT_TEST_CLAIMED";
const root = process.env.LSP_AGENT_TEST_ROOT ?? "";
const stringify = JSON.stringify;
const stem = join(__dirname, `${process.pid}-${Math.random().toString(16).slice(2)}`);

/**
 * @type {{
 *   subset: { files: Record<string, string[]>, others: string[] } | null,
 *   watched: Record<string, [line: number, column: number][]>,
 *   began: number,
 * }}
 */
const request = JSON.parse(readFileSync(join(__dirname, "request.json"), "utf8"));

/** @param {string} kind @param {object} fields */
function record(kind, fields = {}) {
  appendFileSync(`${stem}.jsonl`, `${stringify({ kind, ...fields })}\n`);
}

/** @param {string} file */
function fromRoot(file) {
  return relative(root, file).split(sep).join("/");
}

/** A test may start a runner of its own. Its results are no part of the suite's. */
function isOutermost() {
  return !(CLAIMED in process.env);
}

function claim() {
  process.env[CLAIMED] = "1";
  record("start");
}

/** Only other files of tests are left out. Those that set things up stay. @param {string} file */
function isWanted(file) {
  return !request.subset?.others.includes(fromRoot(file));
}

module.exports = { claim, fromRoot, isOutermost, isWanted, record, request, root, stem };
