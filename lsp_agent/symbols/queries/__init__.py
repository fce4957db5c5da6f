"""Our tree-sitter queries. Each file has two parts, divided by the line `; References`.

The first part is all that the index runs. Where two patterns capture one name, the earlier one counts.

    @definition.KIND  a definition, with its @name
    @declarator       in C and C++, what holds the name
    @owner            what it belongs to, where that is spelled out and does not enclose it
    @value            the function or class that is assigned to it
    @scope            a function: the variables inside it are local
    @import           an import statement

The second part runs together with the first.

    @reference        a name that is used, unless it is a @name, a @local or a @label
    @member           a name after a dot, which no local hides
    @local            a name that is bound in the enclosing @scope
    @label            a name that refers to nothing, such as that of a keyword argument
"""

from functools import cache
from importlib.resources import files

from tree_sitter import Query

from lsp_agent.symbols.languages import Language, grammar

_DIVIDER = "; References\n"


@cache
def definitions_query(language: Language) -> Query:
    return Query(grammar(language), "".join(text.partition(_DIVIDER)[0] for text in _sources(language)))


@cache
def references_query(language: Language) -> Query:
    return Query(grammar(language), "".join(_sources(language)))


def _sources(language: Language) -> list[str]:
    names = language.queries or (language.name,)
    return [(files(__name__) / f"{name}.scm").read_text("utf-8") for name in names]
