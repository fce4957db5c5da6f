// Node loads this at its start, in each process and thread of a test run. See README.md in this folder.
const { realpathSync } = require("node:fs");
const { join } = require("node:path");
const { isMainThread } = require("node:worker_threads");

const VITEST = /\/node_modules\/vitest\/vitest\.mjs$/;
const JEST = /\/node_modules\/jest(-cli)?\/bin\/jest\.js$|\/node_modules\/react-scripts\/scripts\/test\.js$/;
const MOCHA = /^(.*\/node_modules\/mocha)\/(bin\/|lib\/cli\/cli)/;
const TAKES_A_VALUE = /^(-[cw]|--(config|project|root|dir|pool|env(ironment)?|reporter|maxWorkers|mode))$/;
const RUNS_NO_TESTS = /\/(npm|pnpm|yarn|corepack|typescript|eslint|prettier)\/(bin|dist|lib)\//;

/** @param {typeof import("./run.cjs")} run @param {"jest" | "vitest"} runner */
function askForAReport(run, runner) {
  const words = process.argv.slice(2).filter((word) => !/^--watch(All)?$/.test(word));
  const has = (/** @type {string} */ flag) => words.some((word) => word.startsWith(flag));
  if (words.some((word) => /^--outputFile(=|$)/.test(word))) {
    return;
  }
  const report = `${run.stem}.report.json`;
  const flags =
    runner === "jest"
      ? ["--json", `--outputFile=${report}`]
      : [
          ...(has("--reporter") ? [] : ["--reporter=default"]),
          "--reporter=json",
          `--outputFile.json=${report}`,
        ];
  // Filters add up, so beside the command's own, ours would run tests that it leaves out.
  const hasFilters = words.some(
    (word, index) => !word.startsWith("-") && word !== "run" && !TAKES_A_VALUE.test(words[index - 1] ?? ""),
  );
  const files = Object.keys(hasFilters ? {} : (run.request.subset?.files ?? {})).map((path) =>
    join(run.root, path),
  );
  const filters = runner === "jest" ? files.map((file) => file.replace(/[^\w/]/g, ".")) : files;
  const kept = words.filter((word, index) => !(word === "--" && index === words.length - 1));
  process.argv.splice(2, Infinity, ...kept, ...flags, ...filters);
  run.claim();
}

/** @param {typeof import("./run.cjs")} run @param {string} folder */
function watchMocha(run, folder) {
  const { prototype } = require(require.resolve(`${folder}/lib/mocha${mochaEnding(folder)}`));
  const { loadFilesAsync, run: runFiles } = prototype;
  /** @this {{files: string[]}} @param {unknown[]} rest */
  prototype.loadFilesAsync = function (...rest) {
    if (run.isOutermost()) {
      this.files = this.files.filter((file) => run.isWanted(realpathSync(file)));
    }
    return loadFilesAsync.apply(this, rest);
  };
  /** @this {{options: {bail?: boolean}}} @param {unknown[]} rest */
  prototype.run = function (...rest) {
    const runner = runFiles.apply(this, rest);
    if (run.isOutermost()) {
      run.claim();
      let hasStopped = false;
      for (const [event, status] of Object.entries({ pass: "passed", fail: "failed", pending: "skipped" })) {
        runner.on(event, (/** @type {any} */ test) => {
          const file = test.file ?? test.parent?.file;
          const name = test.titlePath().join(" > ");
          run.record("case", {
            file: file ? run.fromRoot(file) : "",
            name,
            status,
            seconds: (test.duration ?? 0) / 1000,
          });
          hasStopped ||= status === "failed" && (Boolean(this.options.bail) || test.type === "hook");
        });
      }
      runner.once("end", () => run.record("end", { is_complete: !hasStopped }));
    }
    return runner;
  };
}

/** @param {string} folder */
function mochaEnding(folder) {
  return require("node:fs").existsSync(`${folder}/lib/mocha.cjs`) ? ".cjs" : ".js";
}

/** `node --test` gives each file a process. @param {typeof import("./run.cjs")} run @param {string} file */
function watchTestFile(run, file) {
  if (!run.isWanted(file)) {
    process.exit(0);
  }
  // The runner takes an early exit for a pass.
  const exit = process.exit;
  process.exit = (code) => {
    run.record("case", { file: run.fromRoot(file), name: "", status: "skipped" });
    return exit(code);
  };
}

function install() {
  const run = require("./run.cjs");
  const script = isMainThread && process.argv[1] ? realpathSync(process.argv[1]) : "";
  const main = script.replaceAll("\\", "/");
  const mocha = MOCHA.exec(main);
  if (process.env.NODE_TEST_CONTEXT && script && run.isOutermost()) {
    process.env.LSP_AGENT_TEST_CLAIMED = "1";
    watchTestFile(run, script);
  } else if (run.isOutermost() && (VITEST.test(main) || JEST.test(main))) {
    askForAReport(run, VITEST.test(main) ? "vitest" : "jest");
  } else if (run.isOutermost() && mocha) {
    watchMocha(run, mocha[1]);
  }
  if (Object.keys(run.request.watched).length > 0 && !RUNS_NO_TESTS.test(main) && !VITEST.test(main)) {
    require("./coverage.cjs").start();
  }
}

if (process.env.LSP_AGENT_TEST_ROOT) {
  try {
    install();
  } catch {
    // A fault of ours must not change what the tests do. Their output is read instead.
  }
}
