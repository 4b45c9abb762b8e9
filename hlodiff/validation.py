"""Turns plain data into typed structs, and says exactly where it does not fit."""

from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec

from hlodiff.errors import HlodiffError, suggestion

T = TypeVar("T")
KeyPath = tuple[str | int, ...]


class InvalidError(HlodiffError):
    def __init__(self, path: KeyPath, message: str) -> None:
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in path)
        super().__init__(f"{where[1:]}: {message}" if path else message)
        self.path = path


class Strict(msgspec.Struct, forbid_unknown_fields=True, frozen=True):
    pass


def validate(data: object, expected: type[T]) -> T:
    try:
        return msgspec.convert(data, expected)
    except msgspec.ValidationError as error:
        raise _first_misfit(data, expected) or InvalidError((), f"{error}.") from None


def require_known(word: str, known: Iterable[str], what: str, path: KeyPath) -> None:
    if word not in known:
        raise InvalidError(path, f"unknown {what} {word!r}. {suggestion(word, known)}")


def _first_misfit(data: object, expected: type) -> InvalidError | None:
    """msgspec says that something is wrong; finding the key and its near misses is ours."""
    from msgspec import inspect

    kinds: dict[type, tuple[tuple[type, ...], str]] = {
        inspect.StructType: ((dict,), "a mapping"),
        inspect.DictType: ((dict,), "a mapping"),
        inspect.ListType: ((list, tuple), "a list"),
        inspect.StrType: ((str,), "text"),
        inspect.LiteralType: ((str,), "text"),
        inspect.IntType: ((int,), "a whole number"),
        inspect.FloatType: ((int, float), "a number"),
        inspect.BoolType: ((bool,), "true or false"),
        inspect.NoneType: ((type(None),), ""),
    }

    def alternatives(info: Any) -> list[Any]:
        if isinstance(info, inspect.Metadata):
            return alternatives(info.type)
        if isinstance(info, inspect.UnionType):
            return [each for member in info.types for each in alternatives(member)]
        return [info]

    def visit(value: Any, info: Any, path: KeyPath) -> None:
        choices = alternatives(info)
        if isinstance(choices[0], inspect.AnyType):
            return
        fitting = [each for each in choices if type(value) in kinds[type(each)][0]]
        if not fitting:
            wanted = " or ".join(
                dict.fromkeys(filter(None, (kinds[type(each)][1] for each in choices)))
            )
            raise InvalidError(
                path, f"expected {wanted}, not {'nothing' if value is None else repr(value)[:60]}."
            )
        info = fitting[0]
        if isinstance(info, inspect.StructType):
            fields = {field.encode_name: field for field in info.fields}
            for key, item in value.items():
                require_known(str(key), fields, "key", (*path, str(key)))
                visit(item, fields[key].type, (*path, key))
            for name, field in fields.items():
                if field.required and name not in value:
                    raise InvalidError(path, f"add the key {name!r}.")
        elif isinstance(info, inspect.DictType):
            for key, item in value.items():
                visit(item, info.value_type, (*path, str(key)))
        elif isinstance(info, inspect.ListType):
            for index, item in enumerate(value):
                visit(item, info.item_type, (*path, index))
        elif isinstance(info, inspect.LiteralType):
            require_known(value, [str(each) for each in info.values], "value", path)
        elif isinstance(info, inspect.IntType | inspect.FloatType):
            if info.ge is not None and not value >= info.ge:
                raise InvalidError(path, f"must be at least {info.ge}.")
            if info.le is not None and value > info.le:
                raise InvalidError(path, f"must be at most {info.le:,}.")

    try:
        visit(data, inspect.type_info(expected), ())
    except InvalidError as error:
        return error
    return None
