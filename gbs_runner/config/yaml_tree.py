"""YAML as plain dicts, lists and text, with the line of every key.

Scalars stay text, for the models to convert. So `no` can name a column, and 010 is ten.
"""

from typing import Any

import yaml

from gbs_runner.errors import InputError

MAX_VALUES = 20_000
MAX_DEPTH = 12
KeyPath = tuple[str, ...]


def parse(text: str, source: str) -> tuple[Any, dict[KeyPath, int]]:
    """The value, and the line of each key. Keys are put in lower case."""
    lines: dict[KeyPath, int] = {}
    values = 0

    def build(node: yaml.Node, path: KeyPath) -> Any:
        nonlocal values
        values += 1
        place = f"{source}, line {node.start_mark.line + 1}"
        if values > MAX_VALUES or len(path) > MAX_DEPTH:
            raise InputError(
                f"{place}: the file expands to over {MAX_VALUES:,} values or {MAX_DEPTH} levels. "
                "Remove aliases that repeat one another."
            )
        if not node.tag.startswith("tag:yaml.org,2002:") or "python" in node.tag:
            raise InputError(f"{place}: the tag {node.tag[:60]} has no meaning here. Give a plain value.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.tag.endswith(":null") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [build(item, (*path, str(index))) for index, item in enumerate(node.value)]
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        for key_node, value_node in node.value:
            line = key_node.start_mark.line + 1
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{source}, line {line}: a key must be one word. Check the brackets.")
            key = key_node.value.lower()
            if key == "<<" and isinstance(value_node, yaml.MappingNode):
                merged |= build(value_node, (*path, key))
            elif key in own:
                first = lines[(*path, key)]
                raise InputError(f"{source}, line {line}: `{key}` was given on line {first} already. Join the two.")
            else:
                lines[(*path, key)] = line
                own[key] = build(value_node, (*path, key))
        return merged | own

    try:
        root = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:  # its own text quotes the file, which might hold a token
        mark = error.problem_mark or error.context_mark
        remedy = "Check the indentation, brackets and quotes there, and start a title or comment with #."
        if "\\t" in str(error.problem):
            remedy = "Indent with spaces, not tabs."
        elif "\N{NO-BREAK SPACE}" in text:
            remedy = "The file has no-break spaces, as text copied from a page often does. Type plain ones."
        raise InputError(f"{source}, line {mark.line + 1 if mark else 1}: {error.problem}. {remedy}") from None
    except yaml.YAMLError:
        raise InputError(f"{source} holds control characters. Save it as UTF-8 text.") from None
    except RecursionError:
        raise InputError(f"{source} is nested over {MAX_DEPTH} levels deep. Check its brackets.") from None
    return None if root is None else build(root, ()), lines
