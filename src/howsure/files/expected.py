"""Reading a file for a model, which knows what each of its columns holds."""

from dataclasses import replace

from howsure.columns import Category, Number, Schema
from howsure.columns.labels import fold_name
from howsure.files.options import Options, Picker


def expecting(schema: Schema, options: Options) -> Options:
    """Options that pick the model's inputs, and read each as it was read in training."""
    words = [c.name for c in schema.columns if isinstance(c, Category) and c.holds_text]
    words += schema.ticks
    # Read as text, a code would pass for the label that is written like it.
    words = [name for name in words if not schema.codebook.has_clashes(name)]
    learned = {fold_name(name): own for name, own in schema.codebook.notations.items()}
    numbers = [c.name for c in schema.columns if isinstance(c, Number)]
    numbers += [schema.along.name] if schema.along else []

    def inputs(names: list[str]) -> list[str]:
        found, notes = schema.among(names)
        for note in notes:
            options.notify(note)
        return list(found.values())

    def picker(own_names: list[str]) -> Picker:
        def pick(names: list[str]) -> list[str]:
            found = schema.among(names)[0]
            return [found[name] for name in own_names if name in found]

        return pick

    def notations(names: list[str]) -> dict[str, str]:
        return {name: learned[key] for name in names if (key := fold_name(name)) in learned}

    as_text, as_numbers = picker(words), picker(numbers)
    return replace(
        options,
        known=schema.names,
        wanted=inputs,
        as_text=as_text,
        as_numbers=as_numbers,
        notations=notations,
    )
