"""What `str` and `bytes` do, on views of UTF-8. Unicode tables come from the running CPython."""
