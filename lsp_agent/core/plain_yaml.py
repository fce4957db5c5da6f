"""YAML in which every scalar is a string, so that Yes, No and dates stay words."""

from typing import Any

import yaml

_MAX_BRACKET_DEPTH = 20  # the scanner's time grows with its square


class _Loader(yaml.BaseLoader):
    def fetch_flow_collection_start(self, kind: Any) -> None:
        if self.flow_level >= _MAX_BRACKET_DEPTH:
            raise yaml.YAMLError("its brackets are nested too deeply")
        super().fetch_flow_collection_start(kind)

    def construct_scalar(self, node: Any) -> str:
        """JSON writes an emoji as two escapes, which PyYAML leaves as halves that cannot be sent."""
        return (
            str(super().construct_scalar(node)).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )


def load(source: str) -> object:
    """Raises only `yaml.YAMLError`."""
    try:
        return yaml.load(source, _Loader)
    except RecursionError as error:
        raise yaml.YAMLError("it is nested too deeply") from error
    except (ValueError, OverflowError) as error:
        raise yaml.YAMLError("a number in an escape or a directive is too large") from error
