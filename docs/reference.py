"""Writes reference.md from the docstrings: `python docs/reference.py`."""

import inspect
import re
from functools import cached_property
from pathlib import Path

import suffice as sf
from suffice import estimators
from suffice.inference.frames import Tabular

PAGE = Path(__file__).with_suffix(".md")


def signature(function):
    """Without the annotations, which the docstrings put in words."""
    own = inspect.signature(function)
    kept = [
        part.replace(annotation=part.empty)
        for name, part in own.parameters.items()
        if name not in ("self", "cls")
    ]
    return str(own.replace(parameters=kept, return_annotation=own.empty))


def prose(thing):
    """NumPy's sections of parameters become lists. Examples are left to the guides."""
    text = inspect.cleandoc(thing.__doc__ or "").partition("Examples\n---")[0].strip()
    opening, *sections = re.split(r"^\w+\n-{3,}\n", text, flags=re.MULTILINE)
    listed, _, closing = "\n".join(map(str.strip, sections)).partition("\n\n")
    items = re.split(r"\n(?=\S)", listed) if listed else []
    lines = [" ".join(item.replace("\n", ". ", 1).split()).replace(" : ", ": ") for item in items]
    listed = "\n".join(f"- {line}" for line in lines)
    return "\n\n".join(filter(None, [opening.strip(), listed, closing]))


def members(classes):
    found = {}
    for owner in reversed(classes):
        if owner.__module__.startswith("suffice."):
            for name, own in vars(owner).items():
                function = getattr(own, "__func__", own)
                callable_ = inspect.isfunction(function)
                if not name.startswith("_") and (
                    callable_ or isinstance(own, property | cached_property)
                ):
                    head = name + signature(function) if callable_ else name
                    said = " ".join(prose(function).partition("\n\n")[0].split())
                    found[name] = head, said or found.get(name, ("", ""))[1]
    return [f"- `{head}`{': ' * bool(said)}{said}" for head, said in found.values()]


def entry(name, thing, shared):
    if not inspect.isclass(thing):
        return f"### {name}\n\n`{name}{signature(thing)}`\n\n{prose(thing)}"
    called = not issubclass(thing, (Exception, Tabular, sf.Summary))
    call = [f"`{name}{signature(thing)}`"] if called else []
    common = {line.split("`")[1] for line in members(shared)} if issubclass(thing, sf.Model) else ()
    lines = [line for line in members(thing.__mro__) if line.split("`")[1] not in common]
    return "\n\n".join(filter(None, [f"### {name}", *call, prose(thing), "\n".join(lines)]))


def page():
    shared = [own for own in sf.Continuous.__mro__ if own is not sf.Continuous]
    public = {name: getattr(sf, name) for name in sorted(sf.__all__)}
    classes = {name: own for name, own in public.items() if inspect.isclass(own)}
    models = {name: own for name, own in classes.items() if issubclass(own, sf.Model)}
    chapters = {
        "Functions": {n: own for n, own in public.items() if inspect.isfunction(own)},
        "Models": models,
        "Other classes": {name: own for name, own in classes.items() if name not in models},
        "Estimators": {name: getattr(estimators, name) for name in estimators.__all__},
    }
    parts = ["# Reference", "`python docs/reference.py` writes this page from the docstrings."]
    for title, things in chapters.items():
        parts.append(f"## {title}")
        if things is models:
            parts += ["Those of one variable have all of these.", "\n".join(members(shared))]
        parts += [entry(name, thing, shared) for name, thing in things.items()]
    described = {name: own for name, own in public.items() if hasattr(own, "description")}
    parts += [
        "## Domains and supports",
        "For the parameters and values of [a family of your own](own-families.md).",
        "\n".join(f"- `{name}`: {own.description}" for name, own in described.items()),
    ]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
