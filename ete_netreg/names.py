"""When two spellings name the same taxon."""

import unicodedata


def name_key(name: object) -> str:
    """A name without what varies between files: case, padding, underscores and accents' form.

    >>> name_key(" Homo_sapiens") == name_key("homo  sapiens")
    True
    """
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().replace("_", " ").split())
