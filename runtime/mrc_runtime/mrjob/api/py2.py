"""`mrjob.py2`: names for code that also ran on Python 2."""

PY2 = False
integer_types, string_types = (int,), (str,)


def to_unicode(text: str | bytes) -> str:
    """mrjob's text protocols define a line that is not UTF-8 to be Latin-1."""
    if isinstance(text, str):
        return text
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("latin-1")
