"""What the index keeps about one text. It depends on the text and its language, and on nothing else."""

import marshal
import re
import zlib
from collections import Counter
from itertools import chain, pairwise, repeat
from typing import NamedTuple

from lsp_agent.symbols.languages import Language
from lsp_agent.symbols.syntax import text_of
from lsp_agent.symbols.tags import VALUE_KINDS, Tag, Tags, read_tags
from lsp_agent.symbols.words import IDENTIFIER, words_of

_MAX_WORDS = 10_000
_BLANKING = re.sub(rb"[^\w(\x80-\xff]", b" ", bytes(range(256)))
_GENERATED = re.compile(
    r"^\W*(?:.*@generated|(?:this (?:file|code) (?:is|was|has been) )?(?:auto-?|automatically )generated"
    r"|.*generated.*do not (?:edit|modify))",
    re.IGNORECASE | re.MULTILINE,
)


class Entry(NamedTuple):
    """A definition."""

    qualified_name: str
    kind: str
    line: int
    signature: str
    words: str  # those from its start to the next definition's


class Record(NamedTuple):
    """Lists are joined into strings, which take a tenth of the memory and load at once."""

    words: str = ""
    counts: bytes = b""  # how often each word occurs, up to 255
    length: int = 0  # in words
    names: str = ""  # of the entries, one a line
    exports: str = ""  # the names that are defined at the top level
    uses: str = ""  # names that other files may define
    imports: str = ""  # the names in its import statements
    is_generated: bool = False
    packed_entries: bytes = b""

    def entries(self) -> list[Entry]:
        rows = marshal.loads(zlib.decompress(self.packed_entries)) if self.packed_entries else ()
        return list(map(Entry._make, rows))


def record_of(language: Language, text: str) -> Record:
    if not (tags := read_tags(language, text)):
        return Record(is_generated=True)
    public = [tag for tag in tags.definitions if not tag.is_local]
    starts = [0, *(tag.first.start_byte for tag in public), len(tags.source)]
    tokens = [_tokens(tags.source[start:end]) for start, end in pairwise(starts)]
    sections = [list(chain.from_iterable(map(words_of, section))) for section in tokens]
    counts = Counter(chain.from_iterable(sections))
    kept = dict(counts.most_common(_MAX_WORDS) if len(counts) > _MAX_WORDS else counts)
    entries = [_entry(tags, tag, words) for tag, words in zip(public, sections[1:], strict=True)]
    imported = " ".join(map(text_of, tags.imports))
    # A plain word in lower case is most often prose or a local, unless it is called.
    marked = (t.rstrip("(") for t in set(chain.from_iterable(tokens)) if not (t.isalpha() and t.islower()))
    uses = set(filter(str.isidentifier, marked)) - {tag.name for tag in public}
    return Record(
        words=" ".join(kept),
        counts=bytes(map(min, kept.values(), repeat(255))),
        length=counts.total(),
        names="\n".join(tag.name for tag in public),
        exports=" ".join(sorted({tag.name for tag in _top_level(public)})),
        uses=" ".join(sorted(uses)[:_MAX_WORDS]),
        imports=" ".join(sorted(set(IDENTIFIER.findall(imported)))),
        is_generated=bool(_GENERATED.search(text[:500])),
        packed_entries=zlib.compress(marshal.dumps(entries), 1),
    )


def _tokens(source: bytes) -> list[str]:
    """Identifiers and numbers, with a "(" that follows. This is several times as fast as a pattern."""
    return source.translate(_BLANKING).replace(b"(", b"( ").decode(errors="ignore").split()


def _entry(tags: Tags, tag: Tag, words: list[str]) -> tuple[str, str, int, str, str]:
    """An `Entry` as a plain tuple, which is all that marshal takes."""
    line = tag.name_node.start_point.row
    return tag.qualified_name, tag.kind, line, tags.signature(tag), " ".join(dict.fromkeys(words))


def _top_level(definitions: list[Tag]) -> list[Tag]:
    """Namespaces are seen through. A variable counts only if it is named as a constant or a type is."""
    modules = {"", *(tag.qualified_name for tag in definitions if tag.kind == "module")}
    return [
        tag
        for tag in definitions
        if tag.kind not in ("module", "impl")
        and (tag.depth == 0 or tag.qualified_name.rpartition(".")[0] in modules)
        and not (tag.kind in VALUE_KINDS and tag.name.islower())
    ]
