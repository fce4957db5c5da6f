// The oracle for TypeScript. Each line of input is a method of `Oracle` in oracle.py, with its arguments.
const path = require("node:path");
const readline = require("node:readline");
const ts = require(process.argv[2]);

const printer = ts.createPrinter({ removeComments: true });
const parsed = new Map();
const programs = new Map();

function programOf(root, file, text) {
  const key = JSON.stringify([root, file, text]);
  if (!programs.has(key)) {
    const { config } = ts.readConfigFile(`${root}/tsconfig.json`, ts.sys.readFile);
    const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, root);
    delete options.types;
    options.configFilePath = `${root}/tsconfig.json`;
    const host = ts.createCompilerHost(options, true);
    const read = host.getSourceFile;
    host.getSourceFile = (name, version) => {
      if (name === `${root}/${file}`) return ts.createSourceFile(name, text, version, true);
      if (!parsed.has(name)) parsed.set(name, read(name, version));
      return parsed.get(name);
    };
    if (programs.size > 3) programs.delete(programs.keys().next().value);
    if (parsed.size > 5000) parsed.clear();
    programs.set(key, ts.createProgram(fileNames, options, host));
  }
  return programs.get(key);
}

const lineOf = (source, offset) => source.getLineAndCharacterOfPosition(offset).line;
const offsetOf = (source, [line, column]) => source.getLineStarts()[line] + column;
const nameOf = (node) => node?.name?.text ?? (node && ts.isConstructorDeclaration(node) ? "constructor" : "");
const isCall = (node) => ts.isCallExpression(node) || ts.isNewExpression(node);
const isType = (node) => ts.isClassLike(node) || ts.isInterfaceDeclaration(node) || ts.isTypeAliasDeclaration(node);

function* walk(node) {
  yield node;
  const children = [];
  ts.forEachChild(node, (child) => void children.push(child));
  for (const child of children) yield* walk(child);
}

function isDefinition(node) {
  if (ts.isVariableDeclaration(node)) return !ts.findAncestor(node, ts.isFunctionLike) && nameOf(node);
  const isMember = ts.isClassElement(node) || ts.isTypeElement(node) || ts.isEnumMember(node);
  const isOwn = ts.isParameterPropertyDeclaration(node, node.parent ?? node);
  return (isMember || isOwn || isType(node) || ts.isFunctionDeclaration(node) || ts.isEnumDeclaration(node)) && nameOf(node);
}

function described(root, node) {
  const source = node.getSourceFile();
  const print = (each) => (each ? printer.printNode(ts.EmitHint.Unspecified, each, source) : "");
  const first = lineOf(source, (node.name ?? node).getStart());
  const callable = [node, node.initializer].find((each) => each && ts.isFunctionLike(each));
  const members = node.members ?? node.type?.members;
  const fields = Object.fromEntries(
    (members ?? []).filter((each) => nameOf(each) && !each.questionToken).map((each) => [nameOf(each), lineOf(source, each.name?.getStart() ?? each.getStart())]),
  );
  const parts = [...((callable ?? node).typeParameters ?? [])];
  if (callable) parts.push(...callable.parameters, callable.type);
  else if (members) parts.push(...(node.heritageClauses ?? []));
  else parts.push(node.type ?? node.initializer, node.questionToken);
  const last = callable ? lineOf(source, (callable.type ?? callable.parameters).end) : first;
  const isAsync = callable?.modifiers?.some((each) => each.kind === ts.SyntaxKind.AsyncKeyword);
  return {
    path: path.relative(root, source.fileName),
    name: nameOf(node),
    owner: nameOf(ts.findAncestor(node.parent, (each) => isType(each) || ts.isEnumDeclaration(each))),
    lines: Array.from({ length: Math.max(first, last) - first + 1 }, (_, n) => first + n),
    extent: [lineOf(source, node.getStart()), lineOf(source, node.end)],
    signature: [isAsync, ...parts.map(print), ...Object.keys(fields).sort()].join(" ").replace(/\$\d+|[\s;,'"]/g, ""),
    fields,
  };
}

function definitionsOf(root, checker, symbol) {
  if (symbol && symbol.flags & ts.SymbolFlags.Alias) symbol = checker.getAliasedSymbol(symbol);
  return kept(root, symbol?.declarations ?? []);
}

function kept(root, nodes) {
  const own = nodes.filter(isDefinition).map((node) => described(root, node));
  return own.filter((each) => !/^\.\.|node_modules\/@types\/node\//.test(each.path));
}

// A key in an object literal, an attribute or a destructured name means a member of some type.
function meaningOf(root, checker, name) {
  const { parent } = name;
  let type;
  if (parent.name === name && (ts.isObjectLiteralElement(parent) || ts.isJsxAttribute(parent))) {
    type = checker.getContextualType(parent.parent);
  } else if (ts.isBindingElement(parent) && (parent.propertyName ?? parent.name) === name) {
    type = checker.getTypeAtLocation(parent.parent);
  }
  const types = type?.isUnion() ? type.types : type ? [type] : [];
  const symbol = type ? types.map((each) => each.getProperty(name.text)).find(Boolean) : checker.getSymbolAtLocation(name);
  const found = definitionsOf(root, checker, symbol);
  if (ts.isNewExpression(parent) && parent.expression === name) {
    const made = checker.getTypeAtLocation(name).getConstructSignatures();
    const constructors = kept(root, made.map((each) => each.declaration).filter(Boolean));
    if (constructors.length) return constructors;
  }
  return found;
}

const methods = {
  signatures(file, text) {
    const source = ts.createSourceFile(`/${file}`, text, ts.ScriptTarget.Latest, true);
    return kept("/", [...walk(source)]).map((each) => [`${each.owner}.${each.name}`, each.signature]);
  },

  uses(root, file, from, to) {
    const program = programOf(root);
    const checker = program.getTypeChecker();
    const source = program.getSourceFile(`${root}/${file}`);
    const [start, end] = [offsetOf(source, from), offsetOf(source, to)];
    const nodes = [...walk(source)];
    const around = nodes.filter((node) => node.getStart() <= start && end <= node.end).reverse();
    const onLine = (node) => start <= node.getStart() && node.end <= end && lineOf(source, node.end) === from[0];
    const inside = nodes.filter((node) => ts.isMemberName(node) && onLine(node)).reverse();
    const use = (name) => [String(name.end), name.text, meaningOf(root, checker, name)];
    const found = [];

    const member = around.slice(0, 2).find(ts.isClassElement);
    for (const base of member?.parent.heritageClauses?.flatMap((clause) => clause.types) ?? []) {
      const symbol = checker.getTypeAtLocation(base).getProperty(nameOf(member));
      found.push([`base ${base.end}`, nameOf(member), definitionsOf(root, checker, symbol)]);
    }
    const near = around.slice(0, Math.max(1, around.findIndex(ts.isStatement) + 1));
    const literal = near.slice(0, 2).map((node) => node.initializer ?? node.expression ?? node).find(ts.isObjectLiteralExpression) ?? near.slice(0, 1).find(ts.isObjectLiteralExpression);
    const keys = inside.filter((name) => ts.isObjectLiteralElement(name.parent) && name.parent.name === name);
    found.push(...keys.filter((name) => name.getStart() === start).map(use));
    const callee = near.find((node) => isCall(node) && end >= node.expression.end)?.expression;
    found.push(...[callee?.name ?? callee].filter((name) => name && ts.isMemberName(name)).map(use));
    found.push(...inside.map(use));
    const expected = literal && checker.getContextualType(literal)?.getNonNullableType();
    if (expected) found.push(["expected", "", definitionsOf(root, checker, expected.aliasSymbol ?? expected.symbol)]);
    for (const name of inside) {
      const declared = checker.getSymbolAtLocation(name)?.valueDeclaration;
      const variable = declared?.getSourceFile() === source && ts.findAncestor(declared, (node) => !ts.isBindingElement(node) && !ts.isBindingName(node));
      const value = variable && ts.isVariableDeclaration(variable) && variable.initializer;
      if (value && !ts.isFunctionLike(value)) found.push(...[...walk(value)].filter(ts.isMemberName).slice(0, 8).map(use));
    }
    return found;
  },

  at(root, file, text, point) {
    const program = programOf(root, file, text);
    const source = program.getSourceFile(`${root}/${file}`);
    const name = [...walk(source)].find((node) => ts.isMemberName(node) && node.getStart() === offsetOf(source, point));
    return name ? meaningOf(root, program.getTypeChecker(), name) : [];
  },

  named(root, home, name) {
    const files = programOf(root).getSourceFiles();
    const having = files.filter((each) => each.fileName.startsWith(`${root}/${home}/`) && each.text.includes(name));
    const isIt = (node) => (isType(node) || ts.isEnumDeclaration(node)) && nameOf(node) === name;
    return kept(root, having.flatMap((source) => [...walk(source)].filter(isIt)));
  },

  sources(root, declared) {
    const map = path.join(root, `${declared.path}.map`);
    const names = JSON.parse(ts.sys.readFile(map) ?? "{}").sources ?? [];
    const files = names.map((name) => path.join(path.dirname(map), name)).filter(ts.sys.fileExists);
    const read = (file) => ts.createSourceFile(file, ts.sys.readFile(file), ts.ScriptTarget.Latest, true);
    const found = kept(root, files.flatMap((file) => [...walk(read(file))]));
    const wanted = Object.keys(declared.fields).filter((name) => declared.lines.includes(declared.fields[name]));
    return found
      .filter((each) => each.name === declared.name && each.owner === declared.owner)
      .map((each) => ({ ...each, lines: [...each.lines, ...wanted.flatMap((name) => each.fields[name] ?? [])] }));
  },
};

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [method, ...values] = JSON.parse(line);
  console.log(JSON.stringify(methods[method](...values)));
});
