// A reporter for `node --test` that records each result, and prints nothing.
const run = require("./run.cjs");

/** @param {AsyncIterable<{type: string, data: any}>} events */
module.exports = async function* (events) {
  /** @type {Map<string, string[]>} */
  const titles = new Map(); // for each file, those of the running test and the suites around it
  const isOurs = run.isOutermost();
  if (isOurs) {
    run.record("start");
  }
  for await (const { type, data } of events) {
    if (!isOurs || !data?.file || !run.isWanted(data.file)) {
      continue;
    }
    const around = (titles.get(data.file) ?? []).slice(0, data.nesting);
    if (type === "test:start") {
      titles.set(data.file, [...around, data.name]);
    } else if (type === "test:pass" || type === "test:fail") {
      const isTheFile = data.nesting === 0 && data.file.endsWith(data.name);
      const onlyHoldsOthers =
        type === "test:pass"
          ? data.details?.type === "suite"
          : data.details?.error?.failureType === "subtestsFailed";
      const isSkipped = data.skip || data.todo;
      if (!onlyHoldsOthers) {
        run.record("case", {
          file: run.fromRoot(data.file),
          name: isTheFile ? "" : [...around, data.name].join(" > "),
          status: isSkipped ? "skipped" : type === "test:pass" ? "passed" : "failed",
          seconds: (data.details?.duration_ms ?? 0) / 1000,
        });
      }
    }
  }
  if (isOurs) {
    run.record("end", { is_complete: true });
  }
};
