// Finds the watched statements in a script as V8 ran it: transformed, bundled or only wrapped.
const { existsSync, readFileSync } = require("node:fs");
const { dirname, join, resolve } = require("node:path");
const { fileURLToPath } = require("node:url");
const run = require("./run.cjs");

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/** @typedef {{line: number, offset: number}} Place A statement's line in its file, and its offset in the script. */
/** @typedef {{sources: string[], sourceRoot?: string, mappings: string}} SourceMap */
/** @typedef {{source: number, line: number, column: number, offset: number}} Mapping */

/**
 * For each watched file in a script, its statements. Null if they cannot be found.
 * @param {string} file @param {string} script @returns {Map<string, Place[] | null>}
 */
function placesIn(file, script) {
  const path = run.fromRoot(file);
  const isWatched = path in run.request.watched;
  const original = isWatched ? readFileSync(file, "utf8").replace(/^\uFEFF/, "") : "";
  const map = isWatched && script.includes(original) ? null : sourceMapOf(file, script);
  if (!map) {
    return new Map(isWatched ? [[path, unmappedPlaces(path, original, script)]] : []);
  }
  const mappings = decoded(map.mappings, lineStarts(script));
  const found = new Map();
  for (const [index, source] of map.sources.entries()) {
    const place = source.startsWith("file:")
      ? fileURLToPath(source)
      : resolve(dirname(file), map.sourceRoot ?? "", source);
    const name = isWatched && map.sources.length === 1 ? path : run.fromRoot(place);
    if (name in run.request.watched) {
      found.set(
        name,
        mappedPlaces(
          name,
          mappings.filter((mapping) => mapping.source === index),
        ),
      );
    }
  }
  return found;
}

/** The script holds the file as it is, or with its types blanked out. @param {string} path @param {string} original @param {string} script */
function unmappedPlaces(path, original, script) {
  const shift = Math.max(script.indexOf(original), 0);
  const starts = lineStarts(original);
  const places = run.request.watched[path].map(([line, column]) => ({
    line,
    offset: shift + starts[line - 1] + column,
  }));
  return places.every(({ offset }) => script[offset] === original[offset - shift]) ? places : null;
}

/** A statement that has no mapping left no code. @param {string} path @param {Mapping[]} mappings @returns {Place[]} */
function mappedPlaces(path, mappings) {
  return run.request.watched[path].flatMap(([line, column]) => {
    const later = mappings.filter((mapping) => mapping.line === line - 1 && mapping.column >= column);
    const [first] = later.sort((one, other) => one.column - other.column);
    return first ? [{ line, offset: first.offset }] : [];
  });
}

/** @param {string} file @param {string} script @returns {SourceMap | null} */
function sourceMapOf(file, script) {
  const url = [...script.matchAll(/\/\/# sourceMappingURL=(\S+)/g)].at(-1)?.[1];
  if (url?.startsWith("data:")) {
    return JSON.parse(Buffer.from(url.slice(url.indexOf(",") + 1), "base64").toString());
  }
  const beside = url && join(dirname(file), url);
  return beside && existsSync(beside) ? JSON.parse(readFileSync(beside, "utf8")) : null;
}

/** Node's own SourceMap looks up only in the other direction. @param {string} text @param {number[]} starts */
function decoded(text, starts) {
  /** @type {Mapping[]} */
  const mappings = [];
  let [source, line, column] = [0, 0, 0];
  for (const [index, segments] of text.split(";").entries()) {
    let offset = starts[index];
    for (const steps of segments.split(",").filter(Boolean).map(numbersIn)) {
      offset += steps[0];
      if (steps.length > 1) {
        source += steps[1];
        line += steps[2];
        column += steps[3];
        mappings.push({ source, line, column, offset });
      }
    }
  }
  return mappings;
}

/** Decodes base64 VLQ. @param {string} segment */
function numbersIn(segment) {
  const numbers = [];
  let [value, shift] = [0, 0];
  for (const character of segment) {
    const digit = DIGITS.indexOf(character);
    value += (digit & 31) << shift;
    shift += 5;
    if (digit < 32) {
      numbers.push(value & 1 ? -(value >> 1) : value >> 1);
      [value, shift] = [0, 0];
    }
  }
  return numbers;
}

/** @param {string} text */
function lineStarts(text) {
  return [0, ...[...text.matchAll(/\r\n?|\n/g)].map((found) => found.index + found[0].length)];
}

module.exports = { placesIn };
