// Measures which statements of the watched files run, with V8's coverage and the scripts' source maps.
const { readFileSync, readdirSync, statSync } = require("node:fs");
const { Session } = require("node:inspector");
const { isAbsolute, join } = require("node:path");
const { fileURLToPath } = require("node:url");
const { MessagePort, isMainThread, threadId } = require("node:worker_threads");
const run = require("./run.cjs");
const { placesIn } = require("./source_maps.cjs");

/** @typedef {import("node:inspector").Profiler.ScriptCoverage} ScriptCoverage */

/** @type {(this: Session, method: string, ...rest: any[]) => void} */
const plainPost = Session.prototype.post;
const session = new Session();
const theirFolder = process.env.NODE_V8_COVERAGE;
/** @type {Map<string, ReturnType<typeof placesIn>>} */
const placesByScript = new Map();
let isShared = false; // another tool takes V8's counts, and each take resets them

function start() {
  session.connect();
  if (!theirFolder) {
    post("Profiler.enable");
    post("Profiler.startPreciseCoverage", { callCount: true, detailed: true });
  }
  listenToOtherSessions();
  process.on("exit", () => {
    take();
    session.disconnect();
  });
  // A runner kills its worker once it has the result, so there is no exit to wait for.
  if (process.send) {
    process.send = takingFirst(process.send);
  }
  if (!isMainThread) {
    MessagePort.prototype.postMessage = takingFirst(MessagePort.prototype.postMessage);
  }
}

/** @param {string} method @param {object} [params] @returns {any} */
function post(method, params) {
  let answer; // a session on its own thread is answered at once
  plainPost.call(
    session,
    method,
    params,
    (/** @type {unknown} */ _, /** @type {unknown} */ value) => (answer = value),
  );
  return answer;
}

function listenToOtherSessions() {
  /** @this {Session} @param {string} method @param {any[]} rest */
  Session.prototype.post = function (method, ...rest) {
    isShared ||= method === "Profiler.startPreciseCoverage";
    const callback = rest.at(-1);
    if (method === "Profiler.takePreciseCoverage" && typeof callback === "function") {
      rest[rest.length - 1] = (/** @type {unknown} */ error, /** @type {any} */ value) => {
        report(() => value.result);
        callback(error, value);
      };
    }
    plainPost.call(this, method, ...rest);
  };
}

/** @template {(...rest: any[]) => any} Send @param {Send} send @returns {Send} */
function takingFirst(send) {
  /** @this {unknown} @param {any[]} rest */
  function wrapped(...rest) {
    const [message] = rest;
    const isFromTinypool = message?.taskId !== undefined;
    const isFromVitest = message?.__vitest_worker_response__ && message.type !== "started";
    const isFromJest = process.env.JEST_WORKER_ID && Array.isArray(message) && message[0] === 0;
    if (isFromTinypool || isFromVitest || isFromJest) {
      take();
    }
    return send.apply(this, rest);
  }
  return /** @type {Send} */ (wrapped);
}

function take() {
  if (theirFolder) {
    report(takeThroughTheirFolder);
  } else if (!isShared) {
    report(() => post("Profiler.takePreciseCoverage").result);
  }
}

/** c8 and `node --test` add up all the files that they find there. @returns {ScriptCoverage[]} */
function takeThroughTheirFolder() {
  require("node:v8").takeCoverage();
  const own = new RegExp(`^coverage-${process.pid}-\\d+-${threadId}\\.json$`);
  const files = readdirSync(theirFolder ?? "").filter((name) => own.test(name));
  return files.flatMap((name) => JSON.parse(readFileSync(join(theirFolder ?? "", name), "utf8")).result);
}

/** @param {() => ScriptCoverage[]} scripts */
function report(scripts) {
  try {
    const testFile = /** @type {any} */ (globalThis).__vitest_worker__?.filepath;
    for (const script of scripts()) {
      for (const [file, places] of placesOf(script)) {
        if (places === null) {
          run.record("unmeasured", { file, why: "it runs with no source map" });
          continue;
        }
        const lines = (/** @type {boolean} */ ran) =>
          places.filter(({ offset }) => hasRun(script, offset) === ran).map(({ line }) => line);
        const ran = lines(true);
        const tests = testFile && ran.length > 0 ? [run.fromRoot(testFile)] : [];
        run.record("lines", { file, ran, missed: lines(false), tests });
      }
    }
    run.record("measured", { is_vitest_worker: "VITEST_WORKER_ID" in process.env });
  } catch {
    run.record("unmeasured", { language: "typescript", why: "V8 gave no coverage" });
  }
}

/** A script is of interest if it is a watched file, or this run has built it. @param {ScriptCoverage} script */
function placesOf({ url, scriptId }) {
  let places = placesByScript.get(scriptId);
  if (!places) {
    const file = url.startsWith("file:") ? fileURLToPath(url) : url.replace(/\?.*/, "");
    const isOwn =
      isAbsolute(file) && file.startsWith(run.root) && !run.fromRoot(file).includes("node_modules/");
    const isNew = () => (statSync(file, { throwIfNoEntry: false })?.ctimeMs ?? 0) >= run.request.began * 1000;
    const matters = isOwn && (run.fromRoot(file) in run.request.watched || isNew());
    places = matters ? placesIn(file, sourceOf(scriptId)) : new Map();
    placesByScript.set(scriptId, places);
  }
  return places;
}

/** @param {string} scriptId @returns {string} */
function sourceOf(scriptId) {
  post("Debugger.enable");
  const { scriptSource } = post("Debugger.getScriptSource", { scriptId });
  post("Debugger.disable");
  return scriptSource;
}

/** The innermost range decides. @param {ScriptCoverage} script @param {number} offset */
function hasRun(script, offset) {
  let innermost = { startOffset: -1, endOffset: Infinity, count: 0 };
  for (const range of script.functions.flatMap(({ ranges }) => ranges)) {
    const holdsIt = range.startOffset <= offset && offset < range.endOffset;
    if (holdsIt && range.endOffset - range.startOffset <= innermost.endOffset - innermost.startOffset) {
      innermost = range;
    }
  }
  return innermost.count > 0;
}

module.exports = { start };
